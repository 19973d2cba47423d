"""Weighing the tasks' losses against one another."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from angry.core.errors import check_range


def sum_over_devices(values: Tensor) -> Tensor:
    if torch.distributed.is_initialized():
        torch.distributed.all_reduce(values)
    return values


class FixedWeights(nn.Module):
    """The plain sum. Other methods change ``weights``."""

    def __init__(self, tasks: Sequence[str]) -> None:
        super().__init__()
        self.tasks = list(tasks)

    def weights(self) -> dict[str, Tensor | float]:
        return dict.fromkeys(self.tasks, 1.0)

    def forward(self, losses: Mapping[str, Tensor], scales: Mapping[str, float]) -> list[Tensor]:
        """A term per task in ``losses``. ``scales`` are those of ``Targets``."""
        weights = self.weights()
        return [scales[name] * weights[name] * loss for name, loss in losses.items()]

    def end_epoch(self) -> None:
        pass


class Uncertainty(FixedWeights):
    """``exp(-s) L + s / 2`` per task, with ``s`` learned (Kendall, Gal and Cipolla 2018)."""

    def __init__(self, tasks: Sequence[str]) -> None:
        super().__init__(tasks)
        self.log_variances = nn.Parameter(torch.zeros(len(tasks)))

    def weights(self) -> dict[str, Tensor | float]:
        return dict(zip(self.tasks, (-self.log_variances).exp(), strict=True))

    def forward(self, losses: Mapping[str, Tensor], scales: Mapping[str, float]) -> list[Tensor]:
        penalties = [scales[name] * self.log_variances[self.tasks.index(name)] / 2 for name in losses]
        return super().forward(losses, scales) + penalties


class DynamicWeightAverage(FixedWeights):
    """``tasks * softmax(r / temperature)``, where ``r`` is a task's mean loss in the last epoch over that
    in the one before (Liu, Johns and Davison 2019). The weights are 1 in the first two epochs.

    torchjd's own needs every task in every step, and keeps its history out of checkpoints.
    """

    totals: Tensor
    means: Tensor

    def __init__(self, tasks: Sequence[str], temperature: float = 2.0) -> None:
        super().__init__(tasks)
        check_range("temperature", temperature, 0.01)
        self.temperature = temperature
        self.register_buffer("totals", torch.zeros(2, len(tasks)))  # this epoch's losses, and their count
        self.register_buffer("means", torch.zeros(2, len(tasks)))  # of the last two epochs, older first

    def weights(self) -> dict[str, Tensor | float]:
        rates = (self.means[1] / self.means[0]).where(self.means[0] > 0, 1)
        return dict(zip(self.tasks, len(self.tasks) * (rates / self.temperature).softmax(dim=0), strict=True))

    def forward(self, losses: Mapping[str, Tensor], scales: Mapping[str, float]) -> list[Tensor]:
        step = torch.zeros_like(self.totals)
        for name, loss in losses.items():
            step[:, self.tasks.index(name)] = scales[name] * torch.stack([loss.detach(), torch.ones_like(loss)])
        self.totals += sum_over_devices(step)
        return super().forward(losses, scales)

    def end_epoch(self) -> None:
        self.means.copy_(torch.stack([self.means[1], self.totals[0] / self.totals[1].clamp(min=1e-6)]))
        self.totals.zero_()


LOSS_METHODS = {"fixed": FixedWeights, "uncertainty": Uncertainty, "dwa": DynamicWeightAverage}
