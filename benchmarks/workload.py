"""The posts, encoder and vectors that every contender gets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer, BertConfig, BertModel, BertTokenizer
from transformers.trainer_pt_utils import get_length_grouped_indices

from angry.data.collection import Collection
from angry.text.words import split_words

BATCH = 32
EPOCHS = 2  # the last is timed; the first allocates memory, which a real run spreads over thousands of steps
_MEGABATCH = 50  # the Trainer sorts this many batches together


@dataclass
class Workload:
    """``texts`` come in the batches that the Trainer's length grouping makes on the whole corpus."""

    texts: list[str]
    encoder: str
    vectors: str
    device: str
    folder: Path

    @property
    def labels(self) -> list[int]:
        return [place % 3 for place in range(len(self.texts))]

    @property
    def turns(self) -> int:
        """Per epoch. Few, since each ends by waiting for the GPU."""
        return min(12, len(self.texts) // BATCH)

    @property
    def shuffled(self) -> list[str]:
        return [self.texts[place] for place in np.random.RandomState(0).permutation(len(self.texts))]

    def table(self) -> pd.DataFrame:
        held_out = pd.DataFrame({"text": [f"held out {n}" for n in range(6)], "label": [0, 1, 2] * 2})
        train = pd.DataFrame({"text": self.texts, "label": self.labels, "split": "train"})
        return pd.concat([train, held_out.assign(split=["val"] * 3 + ["test"] * 3)])


def prepare(corpus: str, batches: int, encoder: str | None, device: str, folder: Path) -> Workload:
    """With no ``encoder``, makes one of BERT-base's shape with random weights."""
    texts = list(dict.fromkeys(Collection({"posts": corpus}).texts))
    if encoder is None:
        encoder = str(folder / "encoder")
        BertModel(BertConfig()).save_pretrained(encoder)
        BertTokenizer().train_new_from_iterator(texts, BertConfig().vocab_size).save_pretrained(encoder)
    lengths = [
        len(ids) for ids in AutoTokenizer.from_pretrained(encoder)(texts, truncation=True, max_length=128).input_ids
    ]
    order = get_length_grouped_indices(lengths, BATCH, generator=torch.Generator().manual_seed(0))
    # A few batches, spread evenly over the lengths. Grouping only those posts would pad more than a real run does.
    whole = len(order) // BATCH
    span = min(whole, _MEGABATCH * -(-batches // _MEGABATCH))
    start = _MEGABATCH if whole >= span + _MEGABATCH else 0  # the first megabatch is given the longest post
    picked = start + ((np.arange(min(batches, span)) + 0.5) * span / min(batches, span)).astype(int)
    chosen = [texts[row] for batch in picked for row in order[batch * BATCH : (batch + 1) * BATCH]]
    words = sorted({word for text in chosen for word in split_words(text)} | {"user", "http"})
    rows = np.random.RandomState(0).normal(0, 0.4, (len(words), 300)).round(3)  # as wide as glove.6B.300d
    vectors = folder / "vectors.txt"
    vectors.write_text(
        "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True)), "utf-8"
    )
    return Workload(chosen, encoder, str(vectors), device, folder)
