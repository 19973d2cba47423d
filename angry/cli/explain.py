"""Shows every task's prediction for a post, the words that drove it, and the gate."""

import re
from typing import Any

from angry.cli.parsing import Parser, is_file_argument, load_model, output_file, typed_posts
from angry.core.errors import AngryError, check_choice, check_range
from angry.core.log import log
from angry.core.paths import write_text
from angry.core.tasks import is_multilabel


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_posts_argument()
    parser.add_argument(
        "--gold",
        action="append",
        default=[],
        metavar="[TASK=]LABEL",
        help="the true label, or for a table its column, to mark predictions right or wrong; repeat it per task",
    )
    parser.add_argument("--limit", type=int, default=20, help="explain this many rows of a table (default: 20)")
    parser.add_argument("--samples", type=int, default=10, help="more is steadier and slower (default: 10)")
    parser.add_argument("--output", "-o", metavar="FILE.html")
    options = parser.parse_intermixed_args(arguments)
    output = output_file(options.output, [".html"])
    check_range("--limit", options.limit, 1)

    from angry.core.cells import as_text
    from angry.data.tables import open_table
    from angry.reports.rendering import render
    from angry.reports.terminal import show_explanation

    golds = [entry.rpartition("=")[::2] for entry in options.gold]
    if is_file_argument(options.posts, options.text):
        columns = [options.text or "text", *(column for _, column in golds)]
        table = open_table(options.posts[0], columns if options.text or golds else [], options.sheet, options.encoding)
        if table.length > options.limit:
            log.info("Explaining the first %d of %d rows. --limit changes that.", options.limit, table.length)
        rows = table.select(columns).head(options.limit).map(as_text)
        posts, *cells = (list(rows.iloc[:, place]) for place in range(len(columns)))
    else:
        posts = typed_posts(options.posts)
        cells = [[label] * len(posts) for _, label in golds]
    if not posts:
        raise AngryError("There is no post to explain.")
    model = load_model(options)
    gold = {}
    for (task, _), own in zip(golds, cells, strict=True):
        name = task or next(iter(model.tasks))
        check_choice("task", name, model.tasks)
        gold[name] = [_labels(model.tasks[name], cell) for cell in own]
    explanations = model.explain(posts, gold, options.samples)
    for explanation in explanations:
        show_explanation(explanation)
    if output:
        write_text(output, render("explanations.html", explanations=explanations))


def _labels(task: Any, cell: str) -> Any:
    from angry.data.labels import label_key

    spellings = {label_key(label): label for label in task["labels"]}
    keys = [label_key(part) for part in (re.split("[,;|]", cell) if is_multilabel(task) else [cell]) if part.strip()]
    for key in keys:
        check_choice("gold label", key, spellings)
    labels = [spellings[key] for key in keys]
    return labels if is_multilabel(task) else next(iter(labels), None)
