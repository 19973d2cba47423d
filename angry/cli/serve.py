"""Opens a page on which to try a model: one post with its highlights, or a spreadsheet to score."""

from angry.cli.parsing import Parser, load_model


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone; the page has no login")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    options = parser.parse_args(arguments)

    from angry.serving.page import serve

    serve(load_model(options), options.host, options.port)
