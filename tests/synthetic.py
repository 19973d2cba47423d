"""Tiny encoders, vectors and posts whose labels follow from a few words."""

import random
from itertools import product

import numpy as np
import pandas as pd
import torch

CUES = {"hate": "vermin", "offensive": "idiot", "neither": "lovely"}
EMOTIONS = {"anger": "furious", "joy": "happy"}
TARGETS = {"individual": "you", "group": "they"}
FILLERS = ["".join(letters) for letters in product("bdfgklmp", "aeiou", "nrs")]
WORDS = [*CUES.values(), *EMOTIONS.values(), *TARGETS.values(), *FILLERS]


def posts(count=240, seed=0):
    """``target`` is missing for half of them."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        hate, target = list(CUES)[number % 3], rng.choice([*TARGETS, "", ""])
        felt = {name: rng.randint(0, 1) for name in EMOTIONS}
        words = [CUES[hate], *(EMOTIONS[name] for name in felt if felt[name]), *rng.sample(FILLERS, rng.randint(3, 6))]
        words += [TARGETS[target]] if target else []
        rng.shuffle(words)
        rows.append({"id": f"p{number}", "text": " ".join(words), "hate": hate, "target": target, **felt})
    return pd.DataFrame(rows)


def corpora(table):
    return {
        "hate": {"path": table, "label": "hate"},
        "emotion": {"path": table, "label": list(EMOTIONS)},
        "target": {"path": table, "label": "target"},
    }


def write_vectors(path):
    rows = np.random.RandomState(0).normal(size=(len(WORDS), 16))
    path.write_text(
        "".join(f"{word} {' '.join(f'{x:.4f}' for x in row)}\n" for word, row in zip(WORDS, rows, strict=True))
    )
    return str(path)


def write_encoder(folder, family="bert", **settings):
    from transformers import AutoConfig, AutoModel, BertTokenizer

    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]  # padding is 1, as in RoBERTa
    vocabulary = {token: row for row, token in enumerate([*special, *WORDS])}
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 130}
    sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 64, "initializer_range": 0.1}
    tokens = {"vocab_size": len(vocabulary), "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(family, **sizes | tokens | settings)).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


def translator(encoder):
    """Untrained, for that encoder's tokeniser."""
    from transformers import AutoConfig, T5Config, T5ForConditionalGeneration

    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
    tokens = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 0}
    torch.manual_seed(0)
    return T5ForConditionalGeneration(
        T5Config(vocab_size=AutoConfig.from_pretrained(encoder).vocab_size, **sizes, **tokens)
    )


def small_settings(cls, encoder, vectors):
    """Arguments that make any model tiny and quick to learn."""
    from angry.models.classes import argument_names

    wanted = {"encoder": encoder, "vectors": vectors, "units": 16, "filters": 16, "word_dropout": 0.0}
    wanted |= {"lr": 1e-2, "head_lr": 1e-2, "dropout": 0.0, "topics": 3, "sentiment_width": 8}
    settings = {key: value for key, value in wanted.items() if key in argument_names(cls)}
    return settings | ({"lr": 3e-3} if "frozen_layers" in argument_names(cls) else {})


def trainer(**settings):
    from lightning import Trainer

    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(
        **quiet | {"enable_checkpointing": False, "accelerator": "cpu", "num_sanity_val_steps": 0} | settings
    )
