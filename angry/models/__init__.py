"""Lightning modules: one training step, and a short file per paper."""

from angry.models.angrybert import AngryBERT
from angry.models.base import Model
from angry.models.neural import NeuralModel

__all__ = ["AngryBERT", "Model", "NeuralModel"]
