"""SP-MTL's network, which shares states word by word."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from angry.core.tasks import Task
from angry.layers.heads import Head
from angry.layers.network import SharedStates
from angry.layers.pooling import last_state
from angry.layers.recurrent import BiLSTM, Recurrent
from angry.layers.states import States
from angry.layers.words import WordTable


class _GatedLSTM(nn.Module):
    """An LSTM over ``[x; g * h]``, for a word ``x``, its shared state ``h`` and ``g = sigmoid(W [x; h] + b)``.

    The gated state enters as input, so that the stock LSTM kernel runs it.
    """

    def __init__(self, word_width: int, shared_width: int, units: int, head: Head) -> None:
        super().__init__()
        self.gate = nn.Linear(word_width + shared_width, shared_width)
        self.lstm, self.head = Recurrent(word_width + shared_width, units), head

    def forward(self, words: States, shared: States) -> Tensor:
        gate = self.gate(torch.cat([words.values, shared.values], dim=-1)).sigmoid()
        inputs = words._replace(values=torch.cat([words.values, gate * shared.values], dim=-1))
        return self.head(last_state(self.lstm(inputs)))


class SharedLayer(SharedStates):
    def __init__(self, tasks: Mapping[str, Task], words: WordTable, units: int, head_units: int, rate: float) -> None:
        super().__init__(tasks)
        self.words, self.shared = words, BiLSTM(words.width, units)
        for task in tasks.values():
            head = Head(units, len(task["labels"]), head_units, rate)
            self.branches.append(_GatedLSTM(words.width, self.shared.width, units, head))
