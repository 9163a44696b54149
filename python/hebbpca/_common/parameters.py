"""Checks of estimators' parameters, with errors that quote the offending value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def is_integer(value: Any) -> bool:
    """A bool is none. The plain type is asked first, since the abstract one is slow to answer."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def check_integer(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if not is_integer(value) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high}; got {value!r}.")
    return int(value)


def check_real(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    include_low: bool = False,
    include_high: bool = False,
) -> float:
    """Return `value` if it lies strictly between the bounds, or at one that is included."""
    is_real = isinstance(value, (float, Real)) and not isinstance(value, bool)
    included = [low] * include_low + [high] * include_high
    if not is_real or not (low < value < high or value in included):
        interval = f"{'[' if include_low else '('}{low}, {high}{']' if include_high else ')'}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")
    return float(value)


def draw_seed(random_state: Any) -> int:
    """A seed for the core, from an integer, a RandomState, a Generator or None."""
    if isinstance(random_state, (int, Integral)):
        return check_integer("random_state", random_state, 0, 2**32 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def check_components(value: Any) -> tuple[int | None, float]:
    """`n_components` as (count, 0), as (None, share), or as (None, 0) for all."""
    if value is None:
        return None, 0
    if is_integer(value) and int(value) >= 1:
        return int(value), 0
    if isinstance(value, Real) and 0 < float(value) < 1:
        return None, float(value)
    raise ValueError(
        "n_components must be a positive integer, a share of the variance in (0, 1), or None; "
        f"got {value!r}."
    )
