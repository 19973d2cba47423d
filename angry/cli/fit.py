"""``angry fit``, ``angry validate`` and ``angry test``: Lightning's own commands."""

import logging
import warnings

# Advice that does not apply to this library's loaders and models, or that users cannot act on.
_NOISE = (
    "LightningCLI's args parameter is intended",
    r"The number of training batches \(\d+\) is smaller than the logging interval",
    r"You're resuming from a checkpoint that ended before the epoch ended",
    r"`LightningModule.configure_optimizers` returned `None`",
    r".*LeafSpec",
)


def run(command: str, arguments: list[str]) -> None:
    for message in _NOISE:
        warnings.filterwarnings("ignore", message=message)
    from angry.experiments.training import TrainingCLI

    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    TrainingCLI(command, arguments)
