"""Runs HateCheck's functional tests. Given a run folder, it also adds them to the run's report and model card."""

from pathlib import Path

from angry.cli.parsing import Parser, load_model, output_file
from angry.core.log import log
from angry.core.paths import is_finished, write_json


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_argument("--language", default="en", help="en (default), ar, de, es, fr, hi, it, nl, pl, pt or zh")
    parser.add_argument("--task", help="the model's task (default: its first)")
    parser.add_argument(
        "--hateful", nargs="+", default=[], metavar="LABEL", help='the labels that count (default: "hate" or "hateful")'
    )
    parser.add_argument("--output", "-o", metavar="FILE.json")
    parser.add_translation_options()
    parser.add_root_option()
    options = parser.parse_args(arguments)
    output = output_file(options.output, [".json"])

    from angry.experiments.documents import refresh
    from angry.reports.tables import hatecheck_grids
    from angry.reports.terminal import show
    from angry.serving import hatecheck

    result = hatecheck(load_model(options), options.language, options.task, options.hateful, options.root)
    if output:
        write_json(output, result)
    show(*reversed(hatecheck_grids(result)))  # the headline last, where the eye lands
    if is_finished(folder := Path(options.model).expanduser()) and not options.translate:
        try:
            write_json(folder / "hatecheck" / f"{result['language']}.json", result)
            refresh(folder)
        except OSError as error:  # a colleague's run may be read-only
            log.warning("The run's report was not updated: %s", error)
