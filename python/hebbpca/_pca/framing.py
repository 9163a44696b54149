"""How a fit sees its rows: from the parameters and the moments to a standardization."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from hebbpca._common.parameters import check_flag, check_real
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Moments
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows
from hebbpca._rows.base import AS_STORED
from hebbpca._rows.opening import to_host

_SMALLEST_DIVISOR, _LARGEST_DIVISOR = 1e-130, 1e130


@record
class Framing:
    """The parameters that say how rows are seen, checked."""

    center: bool = True
    scale: bool | Array = False
    clip: float | None = None
    missing: str = "raise"
    ddof: int = 1  # variances are divided by Σw − ddof

    @classmethod
    def of(cls, model: Any, rows: Rows) -> Self:
        clip = None if model.clip is None else check_real("clip", model.clip)
        center, scale = check_flag("center", model.center), check_scale(model.scale, rows)
        return cls(center, scale, clip, model._missing)

    @property
    def takes_gaps(self) -> bool:
        return self.missing != "raise"

    @property
    def decoding(self) -> Decoding:
        """That of the moments which `standardization` takes."""
        return Decoding(has_gaps=True) if self.takes_gaps else AS_STORED

    @property
    def n_passes(self) -> int:
        """The reads of the data that the moments take."""
        return 1 if self.clip is None else 2

    def standardization(self, rows: Rows, moments: Moments) -> Standardization:
        seen = self._of_values(rows, moments)
        if not self.takes_gaps:
            return seen
        # Gaps that fill whole columns, as land does, go with those columns, and the others can be
        # multiplied as they are stored. The moments cannot show a gap in a row of no weight.
        is_scattered = (seen.observed > 0) & (seen.observed < seen.weight)
        return seen.with_gaps_filled(has_any=rows.may_have_weights or bool(is_scattered.any()))

    def _of_values(self, rows: Rows, moments: Moments) -> Standardization:
        freedom = moments.weight - self.ddof
        stored = Standardization.of(
            moments, freedom, center=self.center, scale=self.scale, dtype=rows.dtype
        )
        if self.clip is None:
            return stored
        # Clipping moves a column's mean, so the clipped values are centred again.
        with np.errstate(over="ignore"):
            reach = self.clip * stored.scale
        decoding = Decoding(
            has_gaps=self.takes_gaps, lowest=stored.mean - reach, highest=stored.mean + reach
        )
        clipped = Standardization.of(
            rows.moments(decoding), freedom, center=self.center, scale=stored.scale
        )
        if self.scale is True:  # a column that rounding alone moves stays out
            clipped = replace(clipped, diagonal=np.where(stored.takes_part, clipped.diagonal, 0))
        return replace(clipped, mean=stored.mean, decoding=decoding)


def check_scale(scale: Any, rows: Rows) -> bool | Array:
    if isinstance(scale, (bool, np.bool_)):
        return bool(scale)
    divisors = np.asarray(to_host(scale))
    if (
        divisors.dtype.kind not in "iuf"
        or divisors.shape != (rows.n_features,)
        or np.ma.is_masked(scale)
    ):
        shown = (
            f"shape {divisors.shape} and dtype {divisors.dtype}" if divisors.ndim else repr(scale)
        )
        raise ValueError(
            f"scale must be True, False, or a number for each of the {rows.n_features} columns; "
            f"got {shown}."
        )
    if hasattr(scale, "iloc") and rows.column_labels is not None:
        _check_labels(list(scale.index), list(rows.column_labels))
    divisors = divisors.astype(np.float64)
    if not (usable := (divisors >= _SMALLEST_DIVISOR) & (divisors <= _LARGEST_DIVISOR)).all():
        column = usable.argmin()
        raise ValueError(
            f"scale must hold numbers from {_SMALLEST_DIVISOR:g} to {_LARGEST_DIVISOR:g}; "
            f"got {divisors[column]} for column {column}. Use 1 for a constant column."
        )
    return divisors


def _check_labels(labels: list[Any], names: list[Any]) -> None:
    if labels not in (names, list(range(len(names)))):
        raise ValueError(
            f"scale is labelled {labels}, and X's columns are {names}. Put them in one order."
        )
