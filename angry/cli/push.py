"""Uploads a model and its card to the Hugging Face Hub. No post is uploaded."""

from pathlib import Path

from angry.cli.parsing import Parser, load_model
from angry.core.paths import is_finished


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_argument("repository", metavar="OWNER/NAME")
    parser.add_argument("--public", action="store_true", help="let anyone download it (default: private)")
    options = parser.parse_args(arguments)

    from angry.experiments.documents import refresh_card
    from angry.reports.results import Results

    if is_finished(folder := Path(options.model).expanduser()):
        refresh_card(Results(folder))
    print(load_model(options).push_to_hub(options.repository, private=not options.public))
