"""Lists the known corpora, shows one's counts, terms and plot, or downloads some."""

from angry.cli.parsing import Parser, corpus_spec, output_file
from angry.core.errors import AngryError


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("words", nargs="*", metavar="list | show CORPUS... | download CORPUS...")
    parser.add_argument(
        "--plot", "--output", metavar="FILE", help="with show: labels and lengths, as .png, .svg or .pdf"
    )
    parser.add_table_options()
    parser.add_label_options()
    parser.add_root_option()
    options = parser.parse_intermixed_args(arguments)
    action, *names = options.words or ["list"]
    if action not in ("list", "show", "download"):
        action, names = "show", options.words
    if action != "list" and not names:
        raise AngryError(f"Name a corpus to {action}. angry data lists them.")
    if options.plot and (action != "show" or len(names) > 1):
        raise AngryError("--plot goes with show and one corpus.")

    from angry.reports import corpora

    if action == "list":
        corpora.list_corpora(options.root)
    for name in names if action == "show" else ():
        plot = output_file(options.plot, (".png", ".svg", ".pdf"))
        corpora.show_corpus(corpus_spec(name, options), options.root, plot)
    if action == "download":
        corpora.download(names, options.root)
