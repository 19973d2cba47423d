"""Prints each system's mean ± sd over seeds and folds. With --baseline, adds paired tests."""

from angry.cli.parsing import Parser, output_file


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a sweep's folder, or any that hold runs")
    parser.add_argument("--baseline", metavar="SYSTEM", help="its name in the table, or a part such as auxiliary=none")
    parser.add_argument(
        "--metric", action="append", default=[], help="such as weighted_f1 or f1:hate; repeat it; the first is tested"
    )
    parser.add_argument("--task", help="default: the primary task")
    parser.add_argument("--split", default="test", help="test (default), or val while you are still choosing")
    parser.add_argument("--argmax", action="store_true", help="score the plain argmax, as most papers do")
    parser.add_argument("--format", choices=["markdown", "latex", "csv"], help="print this in place of the plain table")
    parser.add_argument(
        "--output",
        "-o",
        action="append",
        default=[],
        metavar="FILE",
        help=".md, .tex, .csv, .xlsx, .png or .pdf; repeat it",
    )
    parser.add_argument("--changes", metavar="FILE", help="a table of the posts that each system fixed or broke")
    options = parser.parse_intermixed_args(arguments)

    import sys

    from angry.core.log import log
    from angry.data.tables import WRITABLE, open_table, write_delimited, write_table
    from angry.experiments.comparison import Comparison
    from angry.reports.terminal import show

    changes = output_file(options.changes, WRITABLE)
    result = Comparison(options.folders, options.baseline, options.metric, options.task, options.split, options.argmax)
    if options.format == "csv":
        write_delimited(open_table(result.table, ["system"]), sys.stdout)
    elif options.format:
        print(getattr(result.grid(), options.format)(), end="")
    else:
        show(result.grid())
    if result.best_run:
        log.info("The run to publish, chosen on validation: %s", result.best_run.path)
    for output in options.output:
        result.write(output)
    if changes:
        write_table(open_table(result.changes, ["text"]), changes)
