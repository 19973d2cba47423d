"""Plain torch modules, from which every model is composed."""

from angry.layers.base import Encoder, Fusion, TextSource
from angry.layers.fusion import Concat, Gate, Sum
from angry.layers.network import Network, SharedPrivate
from angry.layers.recurrent import BiLSTM, BiLSTMEncoder
from angry.layers.transformer import TransformerEncoder
from angry.layers.words import States, WordTable

__all__ = [
    "BiLSTM",
    "BiLSTMEncoder",
    "Concat",
    "Encoder",
    "Fusion",
    "Gate",
    "Network",
    "SharedPrivate",
    "States",
    "Sum",
    "TextSource",
    "TransformerEncoder",
    "WordTable",
]
