"""Memory for weights' gradients that lasts from step to step.

A CPU has no caching allocator. Gradients freed after a step go back to the system, and faulting them in again
can take a quarter of the next step.
"""

import weakref

import numpy as np
import torch
from torch import Tensor, nn

_kept: weakref.WeakKeyDictionary[nn.Module, tuple[Tensor, weakref.ref[np.ndarray]]] = weakref.WeakKeyDictionary()


def empty_gradient(layer: nn.Module, shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Tensor:
    """As ``torch.empty``, in the memory of the layer's last one if nothing still holds that."""
    memory, lent = _kept.get(layer, (None, lambda: None))
    if lent() is not None:
        return torch.empty(shape, dtype=dtype, device="cpu")
    if memory is None or (memory.shape, memory.dtype) != (shape, dtype):
        memory = torch.empty(shape, dtype=dtype, device="cpu")
    array = memory.view(torch.uint8).numpy()  # alive for as long as any tensor made from it, or any view of one
    _kept[layer] = memory, weakref.ref(array)
    return torch.from_numpy(array).view(dtype)


def release(model: nn.Module) -> None:
    for layer in model.modules():
        _kept.pop(layer, None)
