"""Scores typed text, standard input (a post per line) or a table, which comes back with prediction columns added."""

import sys
from argparse import Namespace
from typing import Any

from angry.cli.parsing import Parser, is_file_argument, load_model, typed_posts
from angry.core import PREDICTION_BATCH


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_options()
    parser.add_posts_argument()
    parser.add_argument(
        "--output",
        "-o",
        metavar="FILE",
        help="a .csv, .tsv, .xlsx, .jsonl or .parquet file, or - for CSV on stdout (default: NAME.scored.*)",
    )
    parser.add_argument("--exact", action="store_true", help="put no apostrophe before formula-like cells in CSV")
    parser.add_argument(
        "--batch-size", type=int, default=PREDICTION_BATCH, help="the most posts scored together (default: %(default)s)"
    )
    parser.add_translation_options()
    _predict(parser.parse_intermixed_args(arguments))


def _predict(options: Namespace) -> None:
    import pandas as pd

    from angry.data.tables import open_table, write_delimited, write_table
    from angry.reports.terminal import show_predictions
    from angry.serving.scoring import checked_output, scored

    from_file = is_file_argument(options.posts, options.text)
    posts = [] if from_file else typed_posts(options.posts)
    source: Any = options.posts[0] if from_file else pd.DataFrame({"text": posts}, dtype=object)
    table = open_table(source, [options.text] if options.text else [], options.sheet, options.encoding)
    to_file = options.output != "-" and (from_file or options.output)
    output = checked_output(table, source, options.output) if to_file else None
    model = load_model(options)
    if output is None and options.output != "-":
        show_predictions(model.tasks, posts, model.predict(posts, options.batch_size))
        return
    result = scored(model, table, options.text or "text", options.batch_size)
    if output is None:
        write_delimited(result, sys.stdout, exact=options.exact)
    else:
        write_table(result, output, options.exact)
        print(f"Wrote {output}", file=sys.stderr)
