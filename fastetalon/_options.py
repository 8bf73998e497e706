"""Checks of users' options. Each takes the value and its name, and returns the value to use."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


class OptionTypeError(TypeError, ValueError):
    """An option of the wrong type. It is a ValueError too, as scikit-learn's are."""


def whole_number(value: object, name: str, low: int = 1, high: float = math.inf) -> int:
    """Return an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise OptionTypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        limits = f"{low} or more" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {limits}, not {value}")
    return int(value)


def real(value: object, name: str, *, positive: bool = False, below: float = math.inf) -> float:
    """Return a number from zero up to `below`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not 0 <= number < below or (positive and not number):
        limit = "" if below == math.inf else f" and below {below:g}"
        bound = "above 0" if positive else "0 or more"
        raise ValueError(f"{name} must be a finite number, {bound}{limit}, not {value!r}")
    return number


def flag(value: object, name: str) -> bool:
    """Return True or False."""
    if not isinstance(value, bool | np.bool_):
        raise OptionTypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(value: object, name: str, known: Collection[str]) -> str:
    """Return one of the `known` names."""
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}")
    return value


def generator(random_state: Any) -> "np.random.Generator":  # quoted: np.random is slow to import
    """Return the random numbers that the option `random_state` stands for."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            "random_state must be a whole number, 0 or more, a numpy Generator or None, "
            f"not {random_state!r}"
        ) from None
