"""Plain torch modules, from which every model is composed."""

from angry.layers.base import Encoder, Fusion, TextReader, TextSource
from angry.layers.characters import CharacterTable
from angry.layers.convolution import Convolution, PooledConvolutions
from angry.layers.fusion import Concat, Gate, Sum
from angry.layers.heads import Head
from angry.layers.network import Network, SharedPrivate
from angry.layers.pooling import Attention, global_max, last_state, local_max
from angry.layers.recurrent import BiLSTM, BiLSTMEncoder, Recurrent
from angry.layers.stacks import Apply, SideBySide, Stack
from angry.layers.states import States
from angry.layers.transformer import TransformerEncoder
from angry.layers.words import WordTable

__all__ = [
    "Apply",
    "Attention",
    "BiLSTM",
    "BiLSTMEncoder",
    "CharacterTable",
    "Concat",
    "Convolution",
    "Encoder",
    "Fusion",
    "Gate",
    "Head",
    "Network",
    "PooledConvolutions",
    "Recurrent",
    "SharedPrivate",
    "SideBySide",
    "Stack",
    "States",
    "Sum",
    "TextReader",
    "TextSource",
    "TransformerEncoder",
    "WordTable",
    "global_max",
    "last_state",
    "local_max",
]
