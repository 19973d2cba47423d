"""Run under torchrun by test_distributed.py: every kind of training on two processes, with a stock Trainer."""

import os
import sys

import synthetic
import torch
from lightning import Callback, seed_everything

from angry import models
from angry.data import Corpora

BALANCERS = ("uncertainty", "dwa", "pcgrad", "upgrad", "mgda", "cagrad", "config", "alignedmtl", "imtlg", "dualproj")
BALANCERS += ("graddrop", "gradvac", "nashmtl", "fairgrad", "excessmtl", "pcd", "random")
WHOLE = ("Model", "NeuralModel", "Composed", "Ensemble")
CASES = {
    **{name: (name, {}, {}) for name in models.__all__ if name not in WHOLE},
    **{fusion: ("AngryBERT", {"fusion": fusion}, {}) for fusion in ("concat", "sum", "shared", "private")},
    **{
        name: ("AngryBERT", {"balancing": "uncertainty"}, {"schedule": name})
        for name in ("proportional", "round_robin")
    },
    **{name: ("CNN", {"balancing": name, "cosine_every": 2}, {}) for name in BALANCERS},
    "pcgrad in turn": ("CNN", {"balancing": "pcgrad"}, {"schedule": "round_robin"}),
    "averaged": ("AngryBERT", {"weight_averaging": 0.9, "frozen_layers": 1, "train_vectors": True}, {}),
}
SAME_STEP = ("fixed", "uncertainty", "upgrad")


def uneven_corpora(**options):
    """Tasks of 101, 23 and 7 training rows, and five validation rows each."""
    corpora = {}
    for seed, (task, label, rows) in enumerate(
        [("hate", "hate", 101), ("emotion", ["anger", "joy"], 23), ("target", "anger", 7)]
    ):
        table = synthetic.posts(rows + 10, seed).assign(split=["train"] * rows + ["val", "test"] * 5)
        corpora[task] = {"path": table, "label": label, "split": "split"}
    return Corpora(corpora, **options)


def build(name, data, encoder, vectors, **settings):
    seed_everything(0, verbose=False)
    cls = getattr(models, name)
    return cls(data.tasks, **synthetic.small_settings(cls, encoder, vectors) | settings)


class Record(Callback):
    def __init__(self):
        self.rows, self.gradients = {}, []

    def on_train_batch_start(self, trainer, model, batch, index):
        self.rows.setdefault(trainer.current_epoch, []).append(batch.positions.tolist())

    def on_before_optimizer_step(self, trainer, model, optimizer):
        self.gradients.append([weights.grad.clone() for weights in model.parameters() if weights.requires_grad])


def without_dropout(encoder, vectors, balancing, batch_size, **trainer_options):
    """The gradients of two steps, and the validation scores before them."""
    data, record = uneven_corpora(batch_size=batch_size, auxiliary_share=0.375), Record()
    model = build("AngryBERT", data, encoder, vectors, balancing=balancing, lr=1e-4, head_lr=1e-4)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0
    trainer = synthetic.trainer(max_steps=2, callbacks=[record], **trainer_options)
    (scores,) = trainer.validate(model, data, verbose=False)
    posts = model.scores["hate"]["posts"]
    trainer.fit(model, data)
    return {"gradients": record.gradients, "scores": scores, "posts": posts}


if __name__ == "__main__":
    encoder, vectors = sys.argv[1:]
    results, two = {}, {"devices": 2, "strategy": "ddp"}
    for case, (name, settings, options) in CASES.items():
        data, record = uneven_corpora(batch_size=2, auxiliary_share=0.1, **options), Record()
        model = build(name, data, encoder, vectors, **settings)
        synthetic.trainer(max_epochs=2, limit_train_batches=3, callbacks=[record], **two).fit(model, data)
        tensors = {key: value for key, value in model.state_dict().items() if torch.is_tensor(value)}
        results[case] = {"weights": tensors, "rows": record.rows}
    for balancing in SAME_STEP:
        results["step", balancing] = without_dropout(encoder, vectors, balancing, 4, **two)
    torch.save(results, f"rank{os.environ['RANK']}.pt")
