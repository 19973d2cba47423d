"""Pretrained word vectors, by name or from a file, parsed once and cached."""

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock

from angry.core.errors import AngryError, did_you_mean, first_line
from angry.core.log import log
from angry.core.paths import cache_folder, replacing
from angry.text.vector_files import read_vector_file

# torchtext's names, and gensim's for the same tables.
_GLOVE_NAMES = {
    **{f"glove.6B.{width}d": f"glove-wiki-gigaword-{width}" for width in (50, 100, 200, 300)},
    **{f"glove.twitter.27B.{width}d": f"glove-twitter-{width}" for width in (25, 50, 100, 200)},
}
_BINARY_DOWNLOAD = "word2vec-google-news-300"
_GENSIM_NAMES = (*_GLOVE_NAMES.values(), "fasttext-wiki-news-subwords-300", _BINARY_DOWNLOAD)


@dataclass
class Vectors:
    """Distinct words in the order of their file, which puts frequent ones first, and a row each."""

    words: list[str]
    matrix: np.ndarray

    @cached_property
    def _rows(self) -> dict[str, int]:
        rows = {word: row for row, word in enumerate(self.words)}
        for row, word in enumerate(self.words):  # posts are lower-cased, but "Obama" should match
            rows.setdefault(word.lower(), row)
        return rows

    def common_words(self, most: int) -> list[str]:
        return list(dict.fromkeys(word.lower() for word in self.words[:most]))

    def subset(self, words: Sequence[str]) -> "Vectors":
        """Those of ``words`` that have a vector, in their order."""
        known = [word for word in words if word in self._rows]
        return Vectors(known, np.asarray(self.matrix[[self._rows[word] for word in known]]))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "words.json").write_text(json.dumps(self.words), encoding="ascii")
        np.save(folder / "vectors.npy", self.matrix, allow_pickle=False)

    @classmethod
    def open(cls, folder: Path) -> "Vectors":
        return cls(json.loads((folder / "words.json").read_bytes()), np.load(folder / "vectors.npy", mmap_mode="r"))


def load_vectors(source: str) -> Vectors:
    """``source`` is a file, or a name such as ``glove.6B.300d``."""
    candidates = [Path(source).expanduser(), Path(".vector_cache", f"{source}.txt.pt")]
    file = next((path for path in candidates if path.is_file()), None)
    if file:
        stamp = f"{file.resolve()} {file.stat().st_size} {file.stat().st_mtime_ns}"
        key = hashlib.sha256(stamp.encode(errors="replace")).hexdigest()[:24]
    else:
        key = _gensim_name(source)
    cached = cache_folder() / "vectors" / key
    if not cached.is_dir():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{cached}.lock"):  # every device's process arrives here at once
            if not cached.is_dir():
                file = file or _download(key)
                log.info("Reading word vectors from %s. They will be cached.", file)
                vectors = Vectors(*read_vector_file(file, binary=key == _BINARY_DOWNLOAD or ".bin" in file.suffixes))
                with replacing(cached) as draft:
                    vectors.save(draft)
    return Vectors.open(cached)


def _gensim_name(source: str) -> str:
    name = _GLOVE_NAMES.get(source, source)
    if name in _GENSIM_NAMES:
        return name
    if re.fullmatch(r"glove\.(42|840)B\.300d", source):
        raise AngryError(
            f"gensim cannot download {source}. Get it from https://nlp.stanford.edu/projects/glove/ "
            "and set vectors to the unzipped file."
        )
    raise AngryError(
        f'No word vectors "{source}": there is no such file. Give a file, a name such as glove.6B.300d, '
        f'or "encoder".{did_you_mean(source, [*_GLOVE_NAMES, *_GENSIM_NAMES, "encoder"])}'
    )


def _download(name: str) -> Path:
    from gensim import downloader  # slow to import

    try:
        with redirect_stdout(sys.stderr):  # its progress bar
            return Path(downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a bad checksum
        raise AngryError(
            f"Could not download the word vectors {name} ({first_line(error)}). "
            'Check the connection, or set vectors to a file or to "encoder".'
        ) from error
