"""Word clouds."""

import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from wordcloud import STOPWORDS, WordCloud

from angry.core.errors import AngryError
from angry.text.patterns import HANDLE, RETWEET, URL, repair
from angry.text.words import split_words

_SIDE = 600


def read_mask(path: Path) -> np.ndarray:
    """Words go where the picture is dark; its light or transparent parts stay empty."""
    try:
        with Image.open(path) as picture:
            picture.thumbnail((_SIDE, _SIDE))
            on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise AngryError(f"Cannot read the mask {path}: {error}. Give a PNG or JPEG picture.") from error
    mask = np.where(np.array(on_white.convert("L")) > 200, 255, 0).astype(np.uint8)
    if (mask == 0).mean() < 0.02:
        raise AngryError(f"The mask {path} has no dark shape for the words to fill.")
    return mask


def word_cloud(texts: Iterable[str], mask: np.ndarray | None) -> bytes | None:
    """A PNG; nothing if the posts have no words to show."""
    posts = (HANDLE.sub(" ", URL.sub(" ", RETWEET.sub(" ", repair(text)))) for text in texts)
    words = (word for post in posts for word in split_words(post))
    counts = Counter(word for word in words if 2 < len(word) < 25 and word.isalpha() and word not in STOPWORDS)
    if not counts:
        return None
    cloud = WordCloud(width=400, height=250, mask=mask, max_words=60, background_color="white", random_state=0)
    buffer = io.BytesIO()
    cloud.generate_from_frequencies(counts).to_image().save(buffer, format="png")
    return buffer.getvalue()
