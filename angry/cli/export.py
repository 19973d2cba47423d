"""Writes a model folder with its ONNX graph, or with --int8 one that predicts faster on a CPU."""

from angry.cli.parsing import Parser


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_argument()
    parser.add_argument("--output", "-o", required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--int8", action="store_true", help="quantise the encoder")
    options = parser.parse_args(arguments)

    from angry.serving.exporting import export

    export(options.model, options.output, options.int8, options.trust_code)
    print(f"Wrote {options.output}")
