"""Classes named by import path, in configs and in saved models."""

import importlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from angry.core.errors import AngryError, first_line

T = TypeVar("T")
_may_import: ContextVar[bool] = ContextVar("may_import", default=True)


@contextmanager
def importing_allowed(allowed: bool) -> Iterator[None]:
    """Importing a module runs it, so a stranger's model may name only what is already imported."""
    token = _may_import.set(allowed and _may_import.get())
    try:
        yield
    finally:
        _may_import.reset(token)


def class_path(cls: type) -> str:
    """The public path for this library's classes, so that their files can move."""
    package = ".".join(cls.__module__.split(".")[:2])
    if package.startswith("angry.") and getattr(sys.modules[package], cls.__name__, None) is cls:
        return f"{package}.{cls.__name__}"
    if "." in cls.__qualname__:
        raise AngryError(f"{cls.__qualname__} could not be found again. Define it at the top level of a module.")
    return f"{cls.__module__}.{cls.__name__}"


def argument_names(cls: type) -> set[str]:
    """What its constructor takes, itself or by passing keywords on to its parents'."""
    names: set[str] = set()
    for parent in cls.__mro__:
        if "__init__" in vars(parent):
            parameters = inspect.signature(vars(parent)["__init__"]).parameters
            names |= set(parameters)
            if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
                break
    return names


def find_class(path: str, base: type[T]) -> type[T]:
    module, _, name = path.rpartition(".")
    if not (_may_import.get() or module in sys.modules or module in ("angry.models", "angry.layers")):
        raise AngryError(
            f"This model needs the class {path}, and importing it runs its code. If you trust that code, "
            "import it first, or pass trust_code=True (--trust-code on the command line)."
        )
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise AngryError(f"Cannot import {path}: {first_line(error)}. Check its spelling and PYTHONPATH.") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise AngryError(f"{path} must be a subclass of {class_path(base)}.")
    return found
