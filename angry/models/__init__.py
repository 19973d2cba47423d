"""Lightning modules: one training step, and a short file per paper."""

from angry.models.angrybert import AngryBERT
from angry.models.base import Model
from angry.models.bert import BERT
from angry.models.cnn import CNN
from angry.models.cnn_gru import CNNGRU
from angry.models.composed import Composed
from angry.models.deephate import DeepHate
from angry.models.ensemble import Ensemble
from angry.models.hybrid_cnn import HybridCNN
from angry.models.lstm import LSTM
from angry.models.lstm_cnn import LSTMCNN
from angry.models.majority import Majority
from angry.models.mtdnn import MTDNN
from angry.models.mtl_gated_encoder import MTLGatedEncoder
from angry.models.neural import NeuralModel
from angry.models.spmtl import SPMTL
from angry.models.tfidf import TfidfLogistic, TfidfSVM

__all__ = [
    "BERT",
    "CNN",
    "CNNGRU",
    "LSTM",
    "LSTMCNN",
    "MTDNN",
    "SPMTL",
    "AngryBERT",
    "Composed",
    "DeepHate",
    "Ensemble",
    "HybridCNN",
    "MTLGatedEncoder",
    "Majority",
    "Model",
    "NeuralModel",
    "TfidfLogistic",
    "TfidfSVM",
]
