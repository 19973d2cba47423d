"""Errors that a user can fix, worded for that user."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice
from numbers import Real


class AngryError(ValueError):
    """Bad input. The message names the cause and the fix, and needs no traceback."""


def listing(names: Iterable[object], most: int = 25) -> str:
    shown = [str(name)[:60] for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def did_you_mean(typed: object, names: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest name; empty if none is near."""
    by_lower_case = {name.lower(): name for name in names}
    close = get_close_matches(str(typed).lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


def check_choice(what: str, typed: object, choices: Collection[str]) -> None:
    if not isinstance(typed, str) or typed not in choices:
        raise AngryError(f'Unknown {what} "{typed}". Choose from: {listing(choices)}.{did_you_mean(typed, choices)}')


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not low <= value <= high:
        allowed = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise AngryError(f"{name} must be {allowed}, not {value!r}.")
    if value == math.inf:
        raise AngryError(f"{name} must be finite.")


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Goes around the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise AngryError(
            f"{what} needs the package {error.name or first_line(error)}. "
            f'In the folder that you installed angry from, run: pip install ".[{extra}]"'
        ) from error


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of ours."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
