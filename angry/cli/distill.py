"""Trains a small, fast student on a run's data, with that run's model as its teacher for every task.

Any other flag goes to angry fit, as in --model=LSTMCNN or --trainer.max_epochs=8.
"""

import json

from angry.cli import fit
from angry.cli.parsing import Parser, corpus_spec


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("teacher", metavar="RUN", help="a run folder")
    parser.add_argument("--out", "--output", metavar="RUN", help="the student's run folder")
    parser.add_argument("--unlabelled", nargs="+", default=[], metavar="FILE | CORPUS", help="more posts to learn from")
    parser.add_table_options()
    options, extra = parser.parse_known_args(arguments)

    from angry.reports.results import Results

    teacher = Results(options.teacher)
    specs = [corpus_spec(name, options) for name in options.unlabelled]
    settings = teacher.config["model"].get("init_args", {})
    student = {key: settings[key] for key in ("encoder", "normalizer", "only_if") if key in settings}
    config = {
        "teacher": options.teacher,
        "unlabelled": [spec.get("corpus", spec) for spec in specs],
        "model": {
            "class_path": "CNN",
            "init_args": student | {"vectors": "encoder" if "encoder" in student else "glove.6B.300d"},
        },
        "data": teacher.config["data"] | {"batch_size": 64, "schedule": "joint"},
        "trainer": {"max_epochs": 5},
    }
    fit.run("fit", [f"--config={json.dumps(config)}", *([f"--out={options.out}"] if options.out else []), *extra])
