"""The ``angry`` command. Each subcommand is imported only when it is run."""

import atexit
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

import angry
from angry.core.errors import AngryError, check_choice

# Name: its module, and what it does.
_COMMANDS = {
    "fit": ("fit", "Train, select on validation, test, and write a run folder."),
    "validate": ("fit", "Score a checkpoint on the validation split."),
    "test": ("fit", "Score a checkpoint on the test split."),
    "predict": ("predict", "Score typed text, standard input or a table."),
    "sweep": ("sweep", "Run a W&B sweep file with no server."),
    "compare": ("compare", "Tabulate runs, with paired tests."),
    "evaluate": ("evaluate", "Score a saved model on another corpus or file, with bias figures."),
    "hatecheck": ("hatecheck", "Run HateCheck's functional tests."),
    "explain": ("explain", "Show the words that drove each prediction."),
    "report": ("report", "Write a run's HTML report and model card again."),
    "calibrate": ("calibrate", "Tune a run's decisions for a precision, recall or cost."),
    "ensemble": ("ensemble", "Combine saved models into one."),
    "export": ("export", "Write ONNX, a transformers folder, or an int8 model."),
    "distill": ("distill", "Train a small, fast student from a run."),
    "serve": ("serve", "Open a demo page."),
    "push": ("push", "Upload a model and its card to the Hugging Face Hub."),
    "data": ("data", "List, show and download the known corpora."),
    "audit": ("audit", "Report duplicates, conflicting labels and overlap between corpora."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print("usage: angry COMMAND [--help] ...\n\nMulti-task hate-speech detection.\n")
        print("\n".join(f"  {name:11}{about}" for name, (_, about) in _COMMANDS.items()))
        return
    if command == "--version":
        print(f"angry {angry.__version__}")
        return
    if arguments is None:
        _take_over_the_process()
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks emoji still gets its results
    try:
        check_choice("command", command, _COMMANDS)
        importlib.import_module(f"angry.cli.{_COMMANDS[command][0]}").run(command, rest)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(141)
    except (AngryError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _take_over_the_process() -> None:
    # Unwinding removes half-written files and stops a sweep's runs. Lightning's own handler would exit with 0.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    gc.set_threshold(100_000)  # collecting among the libraries' million objects costs seconds
    atexit.register(gc.freeze)
