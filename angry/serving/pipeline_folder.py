"""A plain BERT model as a Hugging Face sequence classifier."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import nn

from angry.core.tasks import is_multilabel
from angry.layers.pretrained import quiet_transformers
from angry.models import BERT, Model

# Per family: its classifier's hidden and output layers, and whether the activation between them is tanh.
_HEADS = {
    "bert": ("bert.pooler.dense", "classifier", True),
    "roberta": ("classifier.dense", "classifier.out_proj", True),
    "xlm-roberta": ("classifier.dense", "classifier.out_proj", True),
    "distilbert": ("pre_classifier", "classifier", False),
}
_SMALL = 2**-10  # tanh is linear for values this small


def fits_pipeline(model: Any) -> bool:
    if not isinstance(model, BERT):
        return False
    encoder: Any = model.network.shared
    labels = next(iter(model.tasks.values()))["labels"]
    return encoder.model.config.model_type in _HEADS and 2 * len(labels) <= encoder.width


def write_pipeline_folder(model: Model, folder: Path) -> None:
    """Of the primary task, with its temperature.

    Hugging Face's classifiers have a hidden layer that ours lacks. It is given the logits ``z`` as
    the pairs ``(z, -z)``, scaled down, from which the output layer recovers them through tanh or ReLU.
    """
    from transformers import AutoModelForSequenceClassification

    name, task = next(iter(model.tasks.items()))
    encoder: Any = model.network.shared
    config, count = copy.deepcopy(encoder.model.config), len(task["labels"])
    config.id2label, config.label2id = dict(enumerate(task["labels"])), {x: n for n, x in enumerate(task["labels"])}
    config.problem_type = "multi_label_classification" if is_multilabel(task) else "single_label_classification"
    classifier = AutoModelForSequenceClassification.from_config(config)
    classifier.base_model.load_state_dict(encoder.model.state_dict(), strict=False)  # ours has no pooler
    *paths, is_tanh = _HEADS[config.model_type]
    hidden, output = map(classifier.get_submodule, paths)
    head = model.network.branch(name).get_submodule("head.output")
    temperature = model.decider.temperature(name)
    with torch.no_grad():
        for weights in (*hidden.parameters(), *output.parameters()):
            nn.init.zeros_(weights)
        for theirs, ours in zip(hidden.parameters(), head.parameters(), strict=True):
            theirs[: 2 * count] = torch.cat([ours, -ours]) * _SMALL / temperature
        output.weight[:, : 2 * count] = torch.cat([torch.eye(count), -torch.eye(count)], dim=1) / _SMALL / (1 + is_tanh)
    tokenizer = copy.deepcopy(encoder.tokenizer)
    tokenizer.model_max_length = encoder.max_tokens
    with quiet_transformers():
        classifier.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
