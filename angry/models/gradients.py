"""Each task's own gradient: for torchjd's methods, and for seeing which tasks conflict.

torchjd's ``backward`` is not used. It needs vmap, which CUDA's RNNs lack, and it runs every task's
backward pass over all tasks' posts.
"""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import AngryError, check_choice, first_line, needs_extra
from angry.models.balancing import LOSS_METHODS, sum_over_devices

_SUGGESTED = {"CAGrad": {"c": 0.4}, "FairGrad": {"alpha": 1.0}}


class TaskGradients:
    """
    Args:
        losses: Each task's weighted loss on this device, each from a forward pass of its own.
        tasks: The names of all tasks.
        shared: The parameters that tasks compete for.
        own: Other parameters whose gradients are wanted.

    Attributes:
        jacobian: ``[tasks, values in shared]``, the same on every device; zero for an absent task.
    """

    def __init__(
        self,
        losses: Iterable[tuple[str, Tensor]],
        tasks: Sequence[str],
        shared: Sequence[nn.Parameter],
        own: Sequence[nn.Parameter] = (),
    ) -> None:
        self.tasks, self.shared = list(tasks), list(shared)
        self.own = {parameter: torch.zeros_like(parameter) for parameter in own}
        self.sizes = [parameter.numel() for parameter in shared]
        self.jacobian = shared[0].new_zeros(len(tasks), sum(self.sizes))
        for name, loss in losses:
            slots = [*self.jacobian[self.tasks.index(name)].split(self.sizes), *self.own.values()]
            with torch.autocast(loss.device.type, enabled=False):
                gradients = torch.autograd.grad(loss, [*shared, *own], allow_unused=True)
            for slot, gradient in zip(slots, gradients, strict=True):
                if gradient is not None:
                    slot += gradient.reshape(slot.shape)
        if torch.distributed.is_initialized():
            sum_over_devices(self.jacobian).div_(torch.distributed.get_world_size())

    def cosines(self) -> dict[str, Tensor]:
        rows = [(name, row) for name, row in zip(self.tasks, self.jacobian, strict=True) if row.any()]
        return {f"{a}~{b}": F.cosine_similarity(x, y, dim=0) for (a, x), (b, y) in combinations(rows, 2)}

    def stand_in(self, aggregator: Any) -> Tensor:
        """Zero, with the combined gradient as its own. So it goes through ``backward``, where DDP's hooks are."""
        present = self.jacobian.any(dim=1)
        with torch.autocast(self.jacobian.device.type, enabled=False):
            # Some methods keep a row per task from step to step, and all are undefined on a row of zeros.
            if present.all() and len(present) > 1 and self.jacobian.isfinite().all():
                combined = aggregator(self.jacobian)
            elif present.sum() > 1 and not hasattr(aggregator, "reset") and self.jacobian.isfinite().all():
                combined = aggregator(self.jacobian[present])
            else:
                combined = self.jacobian.sum(dim=0)
        pairs = [*zip(self.shared, combined.split(self.sizes), strict=True), *self.own.items()]
        linear = torch.stack([(weights.flatten() * gradient.flatten()).sum() for weights, gradient in pairs]).sum()
        return linear - linear.detach()


def find_aggregator(name: str, options: Mapping[str, Any], tasks: int) -> Any:
    """One of torchjd's aggregators, by its name in any letter case."""
    with needs_extra("balancing", f'Balancing other than {", ".join(LOSS_METHODS)}, such as "{name}",'):
        from torchjd import aggregation

    classes = {
        key.lower(): cls
        for key, cls in vars(aggregation).items()
        if isinstance(cls, type) and issubclass(cls, aggregation.Aggregator) and not key.endswith("Aggregator")
    }
    check_choice("balancing", str(name).lower(), [*LOSS_METHODS, *classes])
    cls = classes[name.lower()]
    arguments: dict[str, Any] = {"n_tasks": tasks} if "n_tasks" in inspect.signature(cls).parameters else {}
    arguments |= _SUGGESTED.get(cls.__name__, {})
    arguments |= {
        key: torch.tensor(value).float() if isinstance(value, list) else value for key, value in options.items()
    }
    try:
        return cls(**arguments)
    except (TypeError, ValueError) as error:
        raise AngryError(f"{first_line(error)}. Check balancing_options against torchjd's {cls.__name__}.") from error
