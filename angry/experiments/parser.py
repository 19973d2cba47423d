"""LightningCLI's and the Trainer's errors, in one or two lines."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from angry.core.errors import AngryError, did_you_mean, first_line


@contextmanager
def lightning_errors() -> Iterator[None]:
    """What Lightning itself raises is a complaint about its settings."""
    try:
        yield
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning would exit with 1, as for a fault
            raise stop.__context__ from None
        raise
    except (MisconfigurationException, ValueError, RuntimeError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith("lightning."):
            raise
        raise AngryError(f"The trainer's settings do not work here: {first_line(error)}") from error


class ConfigParser(LightningArgumentParser):
    def error(self, message: str, ex: Any = None) -> NoReturn:
        raise AngryError(self._short(message)) from ex

    def _short(self, message: str) -> str:
        unknown = re.search(
            r"""(?:[Oo]ption|[Kk]ey) ['"]([^'"]+)['"] is not (?:accepted|expected)"""
            r"""|not accept (?:nested )?(?:key|option) ['"]([^'"]+)|[Uu]nrecognized arguments: -*([^\s=]+)""",
            message,
        )
        if unknown:
            key = next(group for group in unknown.groups() if group)
            known = _known_keys()
            hint = did_you_mean(next((part for part in key.split(".") if part not in known), ""), known)
            return f'Unknown key "{key}".{hint} angry fit --help lists the keys, and --model.help CLASS a model\'s.'
        if "data.corpora" in message and "required" in message:
            return "There is no data to train on. Give a config, as in --config quickstart, that has data.corpora."
        lines = [line.strip(" -") for line in message.splitlines() if line.strip(" -^")]
        return " ".join(dict.fromkeys(line for line in lines if "NoneType" not in line.partition("Got")[0]))[:400]


def _known_keys() -> set[str]:
    import inspect

    from lightning import Trainer

    from angry import models
    from angry.data import Corpora

    classes = [Trainer, Corpora, *(getattr(models, name) for name in models.__all__)]
    keys = {"model", "data", "trainer", "seed_everything", "class_path", "init_args", "out", "resume", "patience"}
    return keys.union(*(inspect.signature(cls).parameters for cls in classes))
