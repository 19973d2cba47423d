"""The plain torch module inside every neural model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from angry.core.batch import Rows
from angry.core.errors import AngryError
from angry.core.tasks import Task, check_tasks
from angry.layers.base import Encoder, Fusion
from angry.layers.fusion import Gate
from angry.layers.heads import Head
from angry.layers.states import States


class Network(nn.Module):
    """Raw posts in, each task's logits out.

    Attributes:
        branches: Each task's own layers, in the order of the tasks.
    """

    def __init__(self, tasks: Mapping[str, Task]) -> None:
        super().__init__()
        check_tasks(tasks)
        self.task_names = list(tasks)
        self.branches = nn.ModuleList()  # a ModuleDict would refuse names such as "type" and "my.task"

    def branch(self, task: str) -> nn.Module:
        return self.branches[self.task_names.index(task)]

    def shared_parameters(self) -> list[nn.Parameter]:
        """The trainable parameters that are not one task's own."""
        owners = Counter(parameter for branch in self.branches for parameter in branch.parameters())
        return [parameter for parameter in self.parameters() if parameter.requires_grad and owners[parameter] != 1]

    def forward(self, texts: Sequence[str], rows: Rows | None = None) -> dict[str, Tensor]:
        """Scores every post for every task, or only the posts that ``rows`` gives each task."""
        return self.logits(texts, {name: range(len(texts)) for name in self.task_names} if rows is None else rows)

    def logits(self, texts: Sequence[str], rows: Rows) -> dict[str, Tensor]:
        raise NotImplementedError

    def gates(self) -> dict[str, Tensor]:
        """Per task with a gate, its mean value for each post that the task last scored."""
        return {}


def select(values: Tensor, rows: Sequence[int]) -> Tensor:
    if rows == range(len(values)):
        return values
    return values[torch.tensor(rows).to(values.device, non_blocking=True)]


class SharedStates(Network):
    """Tasks share a state per word. Each branch takes its posts' word vectors and those states."""

    words: nn.Module
    shared: nn.Module

    def logits(self, texts: Sequence[str], rows: Rows) -> dict[str, Tensor]:
        words = self.words(texts)
        shared = self.shared(words)
        return {
            name: self.branch(name)(_select_states(words, own), _select_states(shared, own))
            for name, own in rows.items()
        }


def _select_states(states: States, rows: Sequence[int]) -> States:
    return States(select(states.values, rows), select(states.lengths, rows))


class Branch(nn.Module):
    """The layers that belong to one task."""

    def __init__(self, private: Encoder | None, fusion: Fusion | None, head: Head) -> None:
        super().__init__()
        self.private, self.fusion, self.head = private, fusion, head

    def forward(self, texts: Sequence[str], shared: Tensor | None) -> Tensor:
        if self.private is None:
            return self.head(shared)
        private = self.private(texts)
        return self.head(private if self.fusion is None else self.fusion(shared, private))


class SharedPrivate(Network):
    """A shared encoder, and per task a private encoder, a fusion of the two, and a head.

    Args:
        tasks: ``data.tasks``.
        shared: Reads the posts of all tasks in one pass. May be left out.
        private: Makes one task's own encoder. May be left out.
        fusion: Makes one task's fusion from the two widths, where there are two encoders.
        head_units: The width of each head's hidden layer; 0 for none.
        dropout: Dropout in each head.
    """

    def __init__(
        self,
        tasks: Mapping[str, Task],
        shared: Encoder | None = None,
        private: Callable[[], Encoder] | None = None,
        fusion: Callable[[int, int], Fusion] = Gate,
        head_units: int = 0,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(tasks)
        self.shared = shared
        for task in tasks.values():
            own = private() if private else None
            joined = fusion(shared.width, own.width) if shared is not None and own is not None else None
            last = next((layer for layer in (joined, own, shared) if layer is not None), None)
            if last is None:
                raise AngryError("A model needs a shared encoder, a private one, or both.")
            self.branches.append(Branch(own, joined, Head(last.width, len(task["labels"]), head_units, dropout)))

    def logits(self, texts: Sequence[str], rows: Rows) -> dict[str, Tensor]:
        shared = None if self.shared is None else self.shared(texts)
        return {
            name: self.branch(name)([texts[row] for row in own], None if shared is None else select(shared, own))
            for name, own in rows.items()
        }

    def gates(self) -> dict[str, Tensor]:
        fusions = {name: self.branch(name).fusion for name in self.task_names}
        return {name: fusion.openness for name, fusion in fusions.items() if isinstance(fusion, Gate)}
