"""Writes a run's report.html and its model card again."""

from pathlib import Path

from angry.cli.parsing import Parser, output_file


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("--output", "-o", metavar="FILE.html", help="write the report here, and leave the run as it is")
    parser.add_argument("--mask", type=Path, metavar="PICTURE", help="the word clouds fill its dark shape")
    options = parser.parse_args(arguments)
    output = output_file(options.output, [".html"])

    from angry.experiments.documents import refresh

    print(f"Wrote {refresh(options.run, output, options.mask)}")
