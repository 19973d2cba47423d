"""Scoring posts in another language by translating them first."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from angry.core import PREDICTION_BATCH
from angry.core.errors import AngryError, first_line
from angry.core.predictions import Predictor
from angry.layers.pretrained import NO_REMOTE_CODE, quiet_transformers
from angry.models.predicting import as_posts
from angry.text.patterns import repair

_MAX_TOKENS, _BATCH = 256, 16


class Translated:
    """A predictor behind a Hugging Face sequence-to-sequence model. Its table gains the column ``translation``.

    Args:
        model: From ``angry.load``.
        translator: A Hub id or folder, such as ``Helsinki-NLP/opus-mt-it-en``.
        prefix: Goes before each post, for models that are told what to do, as T5 is.
        device: By default a GPU if there is one.
    """

    added_columns = ("translation",)

    def __init__(self, model: Predictor, translator: str, prefix: str = "", device: str | None = None) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self.model, self.tasks, self.prefix = model, model.tasks, prefix
        path = str(Path(translator).expanduser())
        try:
            with quiet_transformers():
                self.tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False)
                self.translator = AutoModelForSeq2SeqLM.from_pretrained(path, **NO_REMOTE_CODE)
        except (OSError, ValueError, ImportError) as error:
            raise AngryError(
                f'Cannot load the translation model "{translator}": {first_line(error)}\n'
                'Give a sequence-to-sequence model\'s id or folder. Marian models need: pip install ".[translate]"'
            ) from error
        self.translator.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")

    def translate(self, posts: list[str]) -> dict[str, tuple[str, bool]]:
        """Per post: its translation, and whether it was too long to translate whole."""
        done = {post: (post, False) for post in posts if not post.strip()}
        waiting = sorted(set(posts) - set(done), key=lambda post: (len(post), post))
        for part in (waiting[start : start + _BATCH] for start in range(0, len(waiting), _BATCH)):
            inputs = self.tokenizer(
                [self.prefix + repair(post) for post in part],
                truncation=True,
                max_length=_MAX_TOKENS,
                padding=True,
                return_token_type_ids=False,
                return_tensors="pt",
            ).to(self.translator.device)
            lengths = inputs["attention_mask"].sum(dim=1).tolist()
            limits = [min(2 * length + 10, 2 * _MAX_TOKENS) for length in lengths]
            with quiet_transformers():
                outputs = self.translator.generate(**inputs, max_new_tokens=max(limits), do_sample=False)
            # A translation that runs on is cut at its own limit, whatever its neighbours' are.
            cut = [ids[: limit + 1] for ids, limit in zip(outputs, limits, strict=True)]
            texts = self.tokenizer.batch_decode(cut, skip_special_tokens=True)
            done |= {post: (text, n == _MAX_TOKENS) for post, text, n in zip(part, texts, lengths, strict=True)}
        return done

    def predict(self, texts: Iterable[str], batch_size: int = PREDICTION_BATCH) -> pd.DataFrame:
        posts = as_posts(texts)
        done = self.translate(posts)
        translations = [done[post][0] for post in posts]
        table = self.model.predict(translations, batch_size).assign(translation=translations)
        table["truncated"] |= np.array([done[post][1] for post in posts], dtype=bool)
        return table.set_index(texts.index) if isinstance(texts, pd.Series) else table

    def trained_on(self, texts: Iterable[str], split: str = "train") -> np.ndarray:
        return self.model.trained_on(texts, split)
