"""LightningCLI's parser, with errors of one or two lines."""

import re
from typing import Any, NoReturn

from lightning.pytorch.cli import LightningArgumentParser

from angry.core.errors import AngryError, did_you_mean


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
