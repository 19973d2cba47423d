"""Scores typed text, standard input (a post per line) or a table, which comes back with prediction columns added."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import angry
from angry.cli.parsing import Parser
from angry.core.errors import AngryError


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("model", help="a model folder, a run folder or a Hugging Face Hub id")
    parser.add_argument("posts", nargs="*", metavar="FILE | POST", help="a table, or posts in quotes; none reads stdin")
    parser.add_table_options()
    parser.add_argument(
        "--output",
        "-o",
        metavar="FILE",
        help="a .csv, .tsv, .xlsx, .jsonl or .parquet file, or - for CSV on stdout (default: NAME.scored.*)",
    )
    parser.add_argument("--exact", action="store_true", help="put no apostrophe before formula-like cells in CSV")
    parser.add_argument("--batch-size", type=int, default=64, help="posts scored together (default: 64)")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    parser.add_argument("--trust-code", action="store_true", help="let the model import classes from outside angry")
    _predict(parser.parse_intermixed_args(arguments))


def _predict(options: Namespace) -> None:
    import pandas as pd

    from angry.data.tables import SUFFIXES, open_table, write_delimited, write_table
    from angry.reports.terminal import show_predictions
    from angry.serving.scoring import checked_output, scored

    posts = options.posts
    named_like_a_file = len(posts) == 1 and posts[0].lower().endswith(SUFFIXES) and "://" not in posts[0]
    from_file = named_like_a_file or (len(posts) == 1 and (os.path.isfile(posts[0]) or options.text))
    source: Any = posts[0] if from_file else None
    if not from_file:
        if options.text or sum(map(os.path.isfile, posts)):
            raise AngryError(
                "Give one table (with --text to name its column), or posts in quotes, not both or several."
            )
        if posts in ([], ["-"]):
            if sys.stdin.isatty():
                print("Type a post per line, then Ctrl-D.", file=sys.stderr)
            posts = [line.rstrip("\r\n") for line in sys.stdin]
        source = pd.DataFrame({"text": posts}, dtype=object)
    table = open_table(source, [options.text] if options.text else [], options.sheet, options.encoding)
    output: Path | None = None
    if options.output != "-" and (from_file or options.output):
        output = checked_output(table, source, options.output)
    model = angry.load(options.model, options.device, options.trust_code)
    if output is None and options.output != "-":
        show_predictions(model.tasks, posts, model.predict(posts, options.batch_size))
        return
    result = scored(model, table, options.text or "text", options.batch_size)
    if output is None:
        write_delimited(result, sys.stdout, exact=options.exact)
    else:
        write_table(result, output, options.exact)
        print(f"Wrote {output}", file=sys.stderr)
