"""Why a model judged a post as it did, as data and as HTML."""

from dataclasses import dataclass

from markupsafe import Markup

FOR, AGAINST = (230, 97, 1), (33, 102, 172)  # orange and blue, which colour-blind readers can tell apart


@dataclass
class Reason:
    """One task's account of a post.

    Attributes:
        decision: What ``predict`` gives.
        label: The label explained: the decision, or in a multi-label task the likeliest label.
        probability: That label's.
        weights: Per word, its Shapley value: how much it adds to the label's log-odds.
        shared: The part of ``weights`` that came through the shared encoder, where there are two branches.
        gate: The mean gate; 1 means that the shared encoder is trusted.
        gold: The true label or labels, where given.
    """

    decision: str | list[str] | None
    label: str
    probability: float
    weights: list[float]
    shared: list[float] | None = None
    gate: float | None = None
    gold: str | list[str] | None = None

    @property
    def correct(self) -> bool | None:
        if self.gold is None:
            return None
        given, true = ([own] if isinstance(own, str) else own or [] for own in (self.decision, self.gold))
        return {label.casefold() for label in given} == {label.casefold() for label in true}

    @property
    def verdict(self) -> str:
        subject = "" if self.decision in (self.label, [self.label]) else f"{self.label} "
        words = f"{_spelled(self.decision)} ({subject}{self.probability:.2f})"
        return words + {None: "", True: " ✓ right", False: f" ✗ wrong: {_spelled(self.gold)}"}[self.correct]

    @property
    def branches(self) -> str:
        notes = [] if self.gate is None else [f"gate {self.gate:.2f}"]
        if self.shared is not None:
            notes.append(f"shared {sum(self.shared):+.1f}, private {sum(self.weights) - sum(self.shared):+.1f}")
        return "; ".join(notes)

    @property
    def strengths(self) -> list[float]:
        """The weights scaled to between -1 and 1. Small ones stay pale, even where all are small."""
        scale = max([1.0, *map(abs, self.weights)])
        return [weight / scale for weight in self.weights]


def _spelled(labels: str | list[str] | None) -> str:
    return (labels if isinstance(labels, str) else ", ".join(labels or [])) or "none"


@dataclass
class Explanation:
    text: str
    words: list[str]
    tasks: dict[str, Reason]

    def _repr_html_(self) -> Markup:
        cell = Markup('<td style="text-align:left;padding:.3em .6em;border:0">{}</td>')
        word = Markup('<span title="{:+.2f}" style="background:rgba({},{},{},{:.2f});border-radius:3px">{}</span>')
        rows = []
        for task, reason in self.tasks.items():
            marked = Markup(" ").join(
                word.format(weight, *(FOR if weight > 0 else AGAINST), 0.6 * abs(strength), text)
                for text, weight, strength in zip(self.words, reason.weights, reason.strengths, strict=True)
            )
            cells = (
                Markup("<b>{}</b>").format(task),
                reason.verdict,
                marked,
                Markup("<small>{}</small>").format(reason.branches),
            )
            rows.append(Markup("<tr>{}</tr>").format(Markup().join(map(cell.format, cells))))
        return Markup('<table style="margin:1em 0;border:0">{}</table>').format(Markup().join(rows))


class Explanations(list[Explanation]):
    def _repr_html_(self) -> Markup:
        return Markup().join(explanation._repr_html_() for explanation in self)
