"""Putting a saved model to work."""

from angry.serving.diagnosis import evaluate, hatecheck
from angry.serving.scoring import score_file

__all__ = ["evaluate", "hatecheck", "score_file"]
