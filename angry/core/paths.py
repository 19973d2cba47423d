"""Where files live, and how they are written without leaving halves behind."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

StrPath = str | os.PathLike[str]


def cache_folder() -> Path:
    return Path(os.environ.get("ANGRY_CACHE") or user_cache_path("angry")).expanduser()


def data_root(root: StrPath | None = None) -> Path:
    return Path(root or os.environ.get("ANGRY_DATA") or cache_folder() / "data").expanduser()


def shipped(folder: str) -> Path:
    """``configs`` or ``data``: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / f"shipped_{folder}"
    return installed if installed.is_dir() else package.parent / folder


def is_run(folder: Path) -> bool:
    return (folder / "run.json").is_file()


def is_finished(folder: Path) -> bool:
    """A run writes its metrics last."""
    return is_run(folder) and (folder / "metrics.json").is_file()


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path for a new file or folder, which becomes ``target`` only if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".angry-", dir=target.parent))
    try:
        draft = scratch / f"new{target.suffix}"
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(scratch / "old")
        draft.replace(target)
    except Exception as error:
        if number := _lack_of_room(error):
            raise OSError(number, os.strerror(number), str(target)) from error
        raise
    finally:
        if (scratch / "old").exists() and not target.exists():  # interrupted between the two renames
            (scratch / "old").rename(target)
        shutil.rmtree(scratch)


def _lack_of_room(error: BaseException | None) -> int | None:
    """Each library wraps a full disk in an error of its own, and none names the file."""
    if error is None:
        return None
    numbers = (number for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) if os.strerror(number) in str(error))
    return next(numbers, None) or _lack_of_room(error.__context__)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")
