"""A corpus's folder: finds its files, and downloads those that have a public address."""

import sys
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import pandas as pd

from angry.core.errors import AngryError, first_line
from angry.core.log import log
from angry.core.paths import replacing


class NotDownloaded(AngryError):
    """A corpus's file is absent."""


@dataclass(frozen=True)
class Download:
    """``sha256`` is absent where no checksum of that very file is known."""

    url: str
    sha256: str | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """One published set of posts, which may carry the labels of several tasks.

    Attributes:
        folder: Its folder under the data root.
        read: Returns the columns ``id`` and ``text``, the label columns, and where the authors
            give them ``group`` and ``split``.
        downloads: By the name that each file gets in the folder.
        obtain: Where to get what cannot be downloaded.
    """

    folder: str
    read: Callable[["Folder"], pd.DataFrame]
    credit: str
    terms: str
    downloads: dict[str, Download] = field(default_factory=dict)
    obtain: str = ""


@dataclass
class Folder:
    source: Source
    root: Path
    may_download: bool = True
    texts: object = None
    """The user's table of posts, for a corpus that is published as ids."""

    @property
    def path(self) -> Path:
        return self.root / self.source.folder

    def find(self, *patterns: str) -> Path | None:
        return next((file for pattern in patterns for file in sorted(self.path.glob(pattern))), None)

    def file(self, name: str, *alternatives: str) -> Path:
        """The first of these that is present; otherwise ``name``, downloaded."""
        if found := self.find(name, *alternatives):
            return found
        if self.may_download and name in self.source.downloads:
            return self._download(name)
        advice = self.source.obtain or "Fetch it with angry data download."
        raise NotDownloaded(f"{self.path / name} is missing.\n{advice} Corpora go under $ANGRY_DATA or data.root.")

    def _download(self, name: str) -> Path:
        import pooch
        from requests import RequestException

        download, target = self.source.downloads[name], self.path / name
        log.info("Downloading %s\n  Credit: %s\n  Terms: %s", download.url, self.source.credit, self.source.terms)
        pooch.get_logger().setLevel("WARNING")
        try:
            with replacing(target) as draft:
                pooch.retrieve(download.url, download.sha256, draft.name, draft.parent, progressbar=sys.stderr.isatty())
                _check_not_a_page(draft, name)
        except (RequestException, ValueError) as error:
            cause = "the checksum differs" if "hash" in str(error) else first_line(error)[:90]
            raise NotDownloaded(
                f"Could not download {download.url} ({cause}).\nTry again, or save that file as {target} yourself."
            ) from error
        return target


def _check_not_a_page(file: Path, name: str) -> None:
    """Without a checksum, a login or error page would be kept as the corpus."""
    with file.open("rb") as stream:
        if stream.read(100).lstrip().lower().startswith((b"<!doctype", b"<html")):
            raise ValueError(f"the server sent a web page in place of {name}")


def members(archive: Path, wanted: Callable[[PurePosixPath], bool]) -> dict[PurePosixPath, bytes]:
    """Reads in memory, so that no archive decides where files are written."""
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                names = [PurePosixPath(name) for name in zipped.namelist() if "__MACOSX" not in name]
                found = {name: zipped.read(str(name)) for name in names if wanted(name)}
        else:
            with tarfile.open(archive) as tarred:
                files = ((PurePosixPath(entry.name), tarred.extractfile(entry)) for entry in tarred if entry.isfile())
                found = {name: file.read() for name, file in files if file and wanted(name)}
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, OSError) as error:
        raise AngryError(f"{archive} is damaged ({first_line(error)}). Delete it and download it again.") from error
    if not found:
        raise AngryError(f"{archive} does not hold the corpus's files. Delete it and download it again.")
    return found
