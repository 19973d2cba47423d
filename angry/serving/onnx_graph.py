"""The whole multi-task network as one ONNX graph, from token and word ids to calibrated probabilities."""

import logging
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from angry.core.errors import needs_extra
from angry.core.tasks import is_multilabel
from angry.layers import CharacterTable, Encoder, TransformerEncoder
from angry.layers.base import text_readers
from angry.layers.vocabulary import WordLookup
from angry.models import Model, NeuralModel
from angry.models.predicting import inference

_NAMES = {
    TransformerEncoder: ("input_ids", "attention_mask"),
    WordLookup: ("word_ids", "word_lengths"),
    CharacterTable: ("character_ids", "character_lengths"),
}
_EXAMPLE = ["a", "a b c d e f g h i", "a b c"]


def has_graph(model: Model) -> bool:
    """Whether all its text goes through readers whose ids can be a graph's inputs."""
    own = all(type(layer).__module__.startswith("angry.") for layer in model.modules() if isinstance(layer, Encoder))
    return isinstance(model, NeuralModel) and own and all(isinstance(r, tuple(_NAMES)) for r in text_readers(model))


def _readers(model: Model) -> dict[tuple[str, ...], Any]:
    """By the names of their inputs. A second reader of a kind gets ``_2``."""
    readers, seen = {}, Counter[Any]()
    for reader in text_readers(model):
        names = next(names for kind, names in _NAMES.items() if isinstance(reader, kind))
        seen[names] += 1
        readers[tuple(name if seen[names] == 1 else f"{name}_{seen[names]}" for name in names)] = reader
    return readers


def onnx_inputs(model: Model, texts: Sequence[str]) -> dict[str, np.ndarray]:
    """What the model's ``model.onnx`` takes for these posts."""
    encoded = (zip(names, reader.encode(texts), strict=True) for names, reader in _readers(model).items())
    return {name: values.cpu().numpy() for pairs in encoded for name, values in pairs}


class _Graph(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.tasks, self.decider = model.network, model.tasks, model.decider
        self.readers = list(_readers(model).values())

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        try:
            for place, reader in enumerate(self.readers):  # each ignores the posts, and takes its ids from the graph
                reader.forward = lambda _, reader=reader, own=inputs[2 * place : 2 * place + 2]: reader.embed(*own)
            logits = self.network(_EXAMPLE)
        finally:
            for reader in self.readers:
                vars(reader).pop("forward", None)
        scaled = {name: logits[name] / self.decider.temperature(name) for name in logits}
        return tuple(
            scaled[name].sigmoid() if is_multilabel(task) else scaled[name].softmax(-1)
            for name, task in self.tasks.items()
        )


def write_onnx(model: Model, path: Path) -> None:
    with needs_extra("export", "Writing ONNX"):
        import onnx  # noqa: F401

    inputs = onnx_inputs(model, _EXAMPLE)
    axes = {
        name: {0: "posts", 1: f"{name}_length"} if values.ndim == 2 else {0: "posts"} for name, values in inputs.items()
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with inference(model.network), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Graph(model).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=list(model.tasks),
            dynamic_axes=axes | {name: {0: "posts"} for name in model.tasks},
            dynamo=False,
        )
