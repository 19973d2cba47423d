"""Reports duplicates, conflicting labels, and overlap between splits and between corpora."""

from pathlib import Path

from angry.cli.parsing import Parser, corpus_spec, output_file
from angry.core.errors import AngryError


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("corpora", nargs="*", metavar="CORPUS | FILE", help="known corpora or tables")
    parser.add_argument("--config", "-c", help="audit the corpora of this config")
    parser.add_table_options()
    parser.add_label_options()
    parser.add_argument("--output", "-o", metavar="FILE", help="a table of every post that has a copy")
    parser.add_root_option()
    options = parser.parse_intermixed_args(arguments)

    from angry.core.cells import name_key
    from angry.data.audit import audit
    from angry.data.collection import Collection
    from angry.data.specs import PATH_OPTIONS
    from angry.data.tables import WRITABLE, open_table, write_table
    from angry.experiments.configs import find_config, read_yaml
    from angry.reports.tables import Grid
    from angry.reports.terminal import show

    data = read_yaml(find_config(options.config)).get("data") if options.config else {"corpora": {}}
    if not isinstance(data, dict) or not isinstance(data.get("corpora"), dict):
        raise AngryError(f"{options.config} needs data.corpora, which maps each task to its corpus.")
    corpora, unlabelled = dict(data["corpora"]), []
    for place, name in enumerate(dict.fromkeys(options.corpora), start=1):
        spec = corpus_spec(name, options)
        task = name if "corpus" in spec else f"file {place}"
        if "path" in spec and not options.label:
            table = open_table(name, [options.text] if options.text else [], options.sheet, options.encoding)
            if "label" not in map(name_key, table.columns):
                if len(table.columns) == 1:  # perhaps a post per line, with no header
                    spec["path"] = table.select(table.columns)
                    spec["path"].attrs["name"] = table.name
                spec["label"] = options.text or "text"  # any column will do: its labels are never read
                unlabelled.append(task)
        corpora[task] = spec
    if not corpora:
        raise AngryError("Name corpora or files to audit, or give --config.")
    collection = Collection(corpora, options.root or data.get("root"))
    paths = (
        getattr(own, key) for source in collection.sources for own in source.specs.values() for key in PATH_OPTIONS
    )
    inputs = [str(Path(path).expanduser()) for path in paths if isinstance(path, str)]
    output = output_file(options.output, WRITABLE, *inputs, *options.corpora)
    found = audit(collection, [task for task in corpora if task not in unlabelled])
    parts = {"Duplicates": found.duplicates, "Conflicting labels": found.conflicts, "Overlap": found.overlaps}
    show(*(Grid(title, list(own), own.to_numpy(object).tolist()) for title, own in parts.items() if len(own)))
    print("\nangry fit keeps copies on one side of a split, and leaves copies of held-out posts out of training.")
    if output:
        write_table(open_table(found.rows, ["text"]), output)
