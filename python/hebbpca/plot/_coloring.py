"""From the user's labels or numbers to a colour for each point."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array

from hebbpca._common.types import Array
from hebbpca._rows.opening import to_host

_MOST_NUMBERED_CLASSES = 20  # more whole numbers than this are a quantity
_MISSING, _OTHER = "0.8", "0.55"
# Strong colours first. Greys are kept for the two above.
_TAB20 = colormaps["tab20"](np.delete(np.arange(20), [14, 15]))
_PALETTE = np.vstack([_TAB20[::2], [0, 0, 0, 1], _TAB20[1::2], colormaps["tab20b"](np.arange(20))])


@dataclass(frozen=True)
class Coloring:
    """A colour for each point, and what explains it: a legend's entries, or a colour bar."""

    colors: Any
    title: str = ""
    legend: list[tuple[str, Any]] | None = None
    bar: ScalarMappable | None = None


def coloring_of(color: Any, n_rows: int) -> Coloring:
    if color is None:
        return Coloring("C0")
    values = _as_column(color, n_rows)
    title = "" if getattr(color, "name", None) is None else str(color.name)
    categories = getattr(getattr(color, "dtype", None), "categories", None)
    if isinstance(categories, Iterable):
        return _by_label(values, list(categories), title)
    if (numbers := _as_quantity(values)) is not None:
        return _by_number(numbers, title)
    return _by_label(values, None, title)


def _as_column(color: Any, n_rows: int) -> Array:
    if isinstance(color, np.ma.MaskedArray):
        color = np.where(np.ma.getmaskarray(color), np.array(None), color.data.astype(object))
    # In a list, NumPy would turn a NaN among strings into "nan".
    values = np.asarray(to_host(color), object if isinstance(color, list | tuple) else None)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"color must have a label or a number for each of the {n_rows} rows; "
            f"got {repr(color) if values.ndim == 0 else f'shape {values.shape}'}."
        )
    return values.ravel()


def _as_quantity(values: Array) -> Array | None:
    """The values as floats, unless they are labels. A few whole numbers are labels."""
    if values.dtype == object:
        if not all(isinstance(value, Real) or _is_missing(value) for value in values):
            return None
        values = np.array([value if isinstance(value, Real) else np.nan for value in values], float)
    if values.dtype.kind not in "iuf":
        return None
    distinct = np.unique(values[np.isfinite(values)])
    are_classes = len(distinct) <= _MOST_NUMBERED_CLASSES and (distinct % 1 == 0).all()
    return None if are_classes else values.astype(np.float64)


def _by_number(numbers: Array, title: str) -> Coloring:
    finite = numbers[np.isfinite(numbers)]
    bar = ScalarMappable(Normalize(finite.min(), finite.max()), "viridis")
    colors = bar.to_rgba(np.clip(numbers, finite.min(), finite.max()))
    colors[np.isnan(numbers)] = to_rgba_array(_MISSING)
    return Coloring(colors, title, bar=bar)


def _by_label(values: Array, categories: list[Any] | None, title: str) -> Coloring:
    if values.dtype.kind in "mM":  # as Python objects, dates in nanoseconds would be integers
        values = np.where(np.isnat(values), np.array(None), values.astype(str))
    code_of: dict[Any, int] = {}
    codes = np.array([code_of.setdefault(value, len(code_of)) for value in values.tolist()])
    counts = np.bincount(codes)
    labels = [label for label in code_of if not _is_missing(label)]
    # If the colours run out, the commonest classes get them.
    shown = sorted(labels, key=lambda label: -counts[code_of[label]])[: len(_PALETTE)]
    shown.sort(key=_natural_order if categories is None else categories.index)

    color_of_code = np.repeat(to_rgba_array(_MISSING), len(code_of), axis=0)
    color_of_code[[code_of[label] for label in labels]] = to_rgba_array(_OTHER)
    color_of_code[[code_of[label] for label in shown]] = _PALETTE[: len(shown)]
    legend: list[tuple[str, Any]] = list(zip(map(_text_of, shown), _PALETTE, strict=False))
    if len(shown) < len(labels):
        legend.append((f"({len(labels) - len(shown):,} more)", _OTHER))
    if len(labels) < len(code_of):
        legend.append(("(missing)", _MISSING))
    return Coloring(color_of_code[codes], title, legend)


def _is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA answers a comparison with itself.
    differs = value != value
    return value is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def _natural_order(label: Any) -> tuple[float, str]:
    """Numbers by value, and then all else by its text, with "type 2" before "type 10"."""
    text = re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(label))
    return float(label) if isinstance(label, Real) else np.inf, text


def _text_of(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
