"""Multi-task hate-speech detection."""

import os
from typing import TYPE_CHECKING

from angry.core.errors import AngryError

if TYPE_CHECKING:
    from angry.models import Model

__all__ = ["AngryError", "load"]
__version__ = "0.1.0"

# Huge pages spare a CPU step most of its page faults. PyTorch reads this once, as it is imported.
if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# oneDNN keeps a kernel per shape, in two caches. Unpadded batches seldom repeat a shape, and the
# default 1,024 kernels scatter over the heap, which then grows by gigabytes and slows every allocation.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def load(
    source: str | os.PathLike[str], device: str | None = None, trust_code: bool = False, precision: str = "auto"
) -> "Model":
    """Opens a saved model, ready to predict.

    Args:
        source: A model folder, a run folder or a Hugging Face Hub id.
        device: Where to run it. The default is a GPU if there is one.
        trust_code: Lets the model import classes from outside this library.
        precision: ``fp32`` or ``bf16``. The default is bf16 where the device has it.
    """
    from angry.models import Model  # torch takes seconds to import

    return Model.load(source, device, trust_code, precision)
