"""Runs a W&B sweep file (grid or random) with no server. Run it again to go on after an interruption.

Any other flag, such as --trainer.max_epochs=1, goes to every run.
"""

import os
from pathlib import Path

from angry.cli.parsing import Parser
from angry.core.errors import AngryError, check_range


def run(command: str, arguments: list[str]) -> None:
    parser = Parser(command, __doc__)
    parser.add_argument("sweep", help="a sweep file, or the name of one in configs/sweeps")
    parser.add_argument("--out", metavar="DIR", help="gets a folder per run (default: runs/NAME)")
    parser.add_argument("--dry-run", "--dry_run", action="store_true", help="list the commands, and run nothing")
    parser.add_argument("--shard", metavar="I/N", help="run every Nth run only, for a SLURM array")
    parser.add_argument("--count", type=int, help="the number of runs (default: the file's run_cap)")
    parser.add_argument("--gpus", metavar="0,1", help="the GPUs to share the runs between (default: all)")
    parser.add_argument("--gpus-per-run", type=int, default=1, metavar="N", help="for DDP in each run (default: 1)")
    parser.add_argument(
        "--wandb", action="store_true", help="log to W&B as one group; offline unless $WANDB_MODE is set"
    )
    options, extra = parser.parse_known_args(arguments)
    check_range("--gpus-per-run", options.gpus_per_run, 1)

    from angry.experiments.configs import find_config, read_yaml
    from angry.experiments.sweep_files import plan
    from angry.experiments.sweeping import Sweep, shard, visible_gpus

    path, size = find_config(options.sweep, within="sweeps"), options.gpus_per_run
    folder = Path(options.out or Path("runs", path.stem)).expanduser()
    extra = [flag for flag in extra if flag != "--"] + ["--wandb"] * options.wandb
    trials = plan(path, extra + [f"--trainer.devices={size}"] * (size > 1), options.count)
    settings = read_yaml(path)
    wandb = {"WANDB_MODE": "offline", "WANDB_RUN_GROUP": folder.resolve().name}
    wandb |= {f"WANDB_{key.upper()}": str(settings[key]) for key in ("project", "entity") if key in settings}
    sweep = Sweep(folder, shard(trials, options.shard) if options.shard else trials, wandb | dict(os.environ))
    if options.dry_run:
        sweep.describe()
        return
    gpus = options.gpus.split(",") if options.gpus else visible_gpus()
    if 0 < len(gpus) < size:
        raise AngryError(f"Each run needs {size} GPUs, and there are {len(gpus)}.")
    failed = sweep.run([",".join(gpus[start : start + size]) for start in range(0, len(gpus) - size + 1, size)])
    if failed:
        raise AngryError(
            f"{len(failed)} of {len(sweep.trials)} runs failed; see {folder}/*.failed. Run again to retry them."
        )
    print(f"All {len(sweep.trials)} runs are finished. For their table: angry compare {folder}")
