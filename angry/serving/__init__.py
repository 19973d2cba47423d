"""Putting a saved model to work."""

from angry.serving.scoring import score_file

__all__ = ["score_file"]
