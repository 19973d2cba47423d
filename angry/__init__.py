"""Multi-task hate-speech detection."""

from os import PathLike
from typing import TYPE_CHECKING

from angry.core.errors import AngryError

if TYPE_CHECKING:
    from angry.models import Model

__all__ = ["AngryError", "load"]
__version__ = "0.1.0"


def load(source: str | PathLike[str], device: str | None = None, trust_code: bool = False) -> "Model":
    """Opens a saved model, ready to predict.

    Args:
        source: A model folder, a run folder or a Hugging Face Hub id.
        device: Where to run it. The default is a GPU if there is one.
        trust_code: Lets the model import classes from outside this library.
    """
    from angry.models import Model  # torch takes seconds to import

    return Model.load(source, device, trust_code)
