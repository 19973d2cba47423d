"""Scores a saved model on another corpus or file. Posts that it was trained on are left out."""

from angry.cli.parsing import Parser, corpus_spec, load_model, output_file
from angry.core.errors import AngryError
from angry.core.paths import write_json


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_argument("corpus", metavar="CORPUS | FILE", help="a known corpus, or a labelled table")
    parser.add_table_options()
    parser.add_label_options()
    parser.add_argument("--task", help="the model's task (default: its first)")
    parser.add_argument(
        "--map",
        nargs="+",
        action="extend",
        default=[],
        metavar="OLD=NEW",
        help="rename the corpus's or the model's labels",
    )
    parser.add_argument("--split", help="train, val, test or all (default: the official test set, or else all)")
    parser.add_argument("--group", metavar="COLUMN", help="a column of groups, for bias figures")
    parser.add_argument("--positive", nargs="+", default=[], metavar="LABEL", help="with --group: the hateful labels")
    parser.add_argument("--output", "-o", metavar="FILE.json")
    parser.add_translation_options()
    parser.add_root_option()
    options = parser.parse_args(arguments)
    output, spec = output_file(options.output, [".json"], options.corpus), corpus_spec(options.corpus, options)
    if not all("=" in entry for entry in options.map):
        raise AngryError("--map takes OLD=NEW, such as --map offensive=not_hate neither=not_hate.")
    if options.group and "corpus" in spec:
        raise AngryError("--group names a column of your own file. angry hatecheck gives its groups' bias figures.")

    from angry.reports import tables
    from angry.reports.terminal import show
    from angry.serving import evaluate

    mapping = dict(entry.split("=", 1) for entry in options.map)
    result = evaluate(load_model(options), spec, options.task, mapping, options.split, options.positive, options.root)
    task, bias = result["task"], [tables.bias_grid(result["bias"])] if "bias" in result else []
    show(tables.summary(f"{options.corpus} ({result['split']})", {task: result}), tables.classes(task, result), *bias)
    if output:
        write_json(output, result)
