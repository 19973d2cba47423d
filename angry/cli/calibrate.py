"""Saves a run's model with its decisions tuned, on the run's validation posts, for another aim."""

from angry.cli.parsing import Parser


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_model_argument("run", "a run folder")
    aims = parser.add_mutually_exclusive_group(required=True)
    aims.add_argument("--precision", type=float, help="flag as many posts as this precision allows")
    aims.add_argument("--recall", type=float, help="flag as few posts as this recall needs")
    aims.add_argument("--cost-ratio", type=float, help="the cost of a missed post, in false alarms")
    aims.add_argument("--argmax", action="store_true", help="no tuning")
    parser.add_argument("--label", help='the label that the aim is for (default: "hate" or "hateful")')
    parser.add_argument("--task", help="default: the primary task")
    parser.add_argument("--output", "-o", required=True, metavar="DIR", help="the new model's folder")
    options = parser.parse_args(arguments)

    from angry.reports.tables import classes
    from angry.reports.terminal import show
    from angry.serving.retuning import retune

    given = {key: getattr(options, key) for key in ("label", "precision", "recall", "cost_ratio")}
    aim = "argmax" if options.argmax else {key: value for key, value in given.items() if value is not None}
    for name, figures in retune(options.run, options.output, aim, options.task, options.trust_code).items():
        show(classes(name, figures))
    print(f"Wrote {options.output}")
