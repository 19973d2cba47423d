"""Word attributions: Captum's Shapley sampling, with a word's absence as the baseline.

In a model with a shared and a private branch, each word plays twice, once in each, so its
value splits between them.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from angry.core.errors import AngryError, check_choice, check_range, needs_extra
from angry.evaluation.explanation import Explanation, Explanations, Reason
from angry.layers.network import SharedPrivate
from angry.models.predicting import inference, run_network

if TYPE_CHECKING:
    from angry.models.base import Model

MAX_WORDS = 300
_PASSES = 400  # per post, beyond which long posts get fewer samples


def explain(model: "Model", posts: Sequence[str], gold: Mapping[str, Any], samples: int) -> Explanations:
    check_range("samples", samples, 1)
    truths = {}
    for name, labels in gold.items():
        check_choice("task in gold", name, model.tasks)
        truths[name] = [labels] if isinstance(labels, str) else list(labels)
        if len(truths[name]) != len(posts):
            raise AngryError(f'gold has {len(truths[name])} entries for "{name}", and there are {len(posts)} posts.')
    for number, post in enumerate(posts, start=1):
        if len(post.split()) > MAX_WORDS:
            raise AngryError(f"Post {number} is over the limit of {MAX_WORDS} words for explaining. Shorten it.")
    explanations = Explanations(_explain(model, post, samples) for post in posts)
    for name, labels in truths.items():
        for explanation, truth in zip(explanations, labels, strict=True):
            explanation.tasks[name].gold = truth
    return explanations


def _explain(model: "Model", post: str, samples: int) -> Explanation:
    with needs_extra("explain", "Explaining"):
        from captum.attr import ShapleyValueSampling

    whole = run_network(model.network, model.tasks, [post], 1)
    decisions, words = {key: own[0] for key, own in model.decider.columns(whole.logits).items()}, post.split()
    game, reasons = _Game(model, words), {}
    for name, task in model.tasks.items():
        probabilities = model.decider.probabilities(name, whole.logits[name])[0]
        decision = decisions[name] if isinstance(decisions[name], str | list) else None
        column = task["labels"].index(decision) if isinstance(decision, str) else int(probabilities.argmax())
        values = np.zeros((game.branches, len(words)))
        if words:
            with torch.random.fork_rng([]), inference(model.network):
                torch.default_generator.manual_seed(0)  # the same orders for every task, so passes are shared
                values[:] = (
                    ShapleyValueSampling(partial(game.log_odds, name, column))
                    .attribute(
                        torch.ones(1, values.size),
                        n_samples=min(samples, max(2, _PASSES // len(words))),
                        perturbations_per_eval=min(64, values.size),
                    )
                    .view(values.shape)
                    .numpy()
                )
        reasons[name] = Reason(
            decision,
            task["labels"][column],
            float(probabilities[column]),
            values.sum(axis=0).tolist(),
            shared=values[0].tolist() if game.branches == 2 else None,
            gate=float(whole.gates[name][0]) if name in whole.gates else None,
        )
    return Explanation(post, words, reasons)


class _Game:
    """Scores a post with some of its words left out."""

    def __init__(self, model: "Model", words: Sequence[str]) -> None:
        self.model, self.words, self.network = model, words, model.network
        fused = isinstance(self.network, SharedPrivate) and self.network.branches[0].fusion is not None
        self.branches = 2 if fused else 1
        self._known: dict[str, Any] = {}  # the costly part, by text: the shared vector, or all logits

    def _cached(self, texts: Sequence[str]) -> list[Any]:
        network: Any = self.network
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            if self.branches == 2:
                self._known |= zip(new, network.shared(new), strict=True)
            else:
                logits = network(new)
                self._known |= {text: {name: own[row] for name, own in logits.items()} for row, text in enumerate(new)}
        return [self._known[text] for text in texts]

    def log_odds(self, task: str, column: int, kept: Tensor) -> Tensor:
        masks = kept.view(len(kept), self.branches, -1).transpose(0, 1).tolist()
        texts = [[" ".join(compress(self.words, mask)) for mask in branch] for branch in masks]
        known = self._cached(texts[0])
        if self.branches == 2:
            logits = self.network.branch(task)(texts[1], torch.stack(known))
        else:
            logits = torch.stack([own[task] for own in known])
        probabilities = self.model.decider.probabilities(task, logits.float().cpu().numpy())[:, column]
        return torch.from_numpy(logit(probabilities.clip(1e-12, 1 - 1e-12))).float()
