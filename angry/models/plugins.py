"""A user's own layers, given in a form that a saved model can record."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from torch import nn

from angry.core.errors import AngryError, check_choice
from angry.layers import Concat, Fusion, Gate, Sum
from angry.models.classes import class_path, find_class

L = TypeVar("L", bound=nn.Module)
_FUSIONS = {"gate": Gate, "concat": Concat, "sum": Sum}


def layer_maker(given: Any, base: type[L]) -> Callable[..., L]:
    """``given`` is a class, its import path, or ``{"class_path": either, "init_args": {...}}``.

    An argument in that last form is built once, so all layers from this maker share it.
    """
    spec = given if isinstance(given, Mapping) else {"class_path": given}
    for key in spec:
        check_choice("key of a layer", key, ("class_path", "init_args"))
    named = spec.get("class_path")
    if not isinstance(named, str | type):
        raise AngryError(
            f"A {type(named).__name__} cannot be saved as a model's argument. Pass the layer's class, "
            'or {"class_path": its class, "init_args": {...}}.'
        )
    cls = find_class(named if isinstance(named, str) else class_path(named), base)
    arguments = {
        name: layer_maker(value, nn.Module)() if isinstance(value, Mapping) and "class_path" in value else value
        for name, value in (spec.get("init_args") or {}).items()
    }
    try:
        inspect.signature(cls).bind_partial(**arguments)
    except TypeError as error:
        raise AngryError(f"{cls.__name__} {error}. Check its init_args.") from error
    return partial(cls, **arguments)


def fusion_maker(given: Any, also: Sequence[str] = ()) -> Callable[[int, int], Fusion]:
    if isinstance(given, str) and "." not in given:
        check_choice("fusion", given, [*_FUSIONS, *also])
        return _FUSIONS[given]
    return layer_maker(given, Fusion)
