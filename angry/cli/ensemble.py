"""Combines saved models into one, which averages their probabilities."""

from angry.cli.parsing import Parser


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("members", nargs="+", metavar="MODEL", help="model folders, run folders or Hub ids")
    parser.add_argument("--output", "-o", required=True, metavar="DIR")
    options = parser.parse_intermixed_args(arguments)

    from angry.models import Ensemble
    from angry.models.storage import check_apart

    check_apart(options.output, options.members)
    Ensemble(options.members).save(options.output)
    print(f"Wrote {options.output}")
