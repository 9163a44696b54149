"""Noticing that a later pass gave other rows than the first.

A batch whose bytes were seen in the first pass is known by its fingerprint, which costs one quick
read. Only if the batches were cut, ordered or rounded otherwise are the moments taken again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hebbpca._core import Decoding, Moments
from hebbpca._rows.base import Batch


@dataclass(frozen=True)
class ResultWithEvidence:
    """A result, with the evidence of the rows that it was taken over."""

    result: Any
    n_rows: int
    recognized: tuple[int, ...]  # the fingerprints that were known
    moments: Moments  # of the other batches

    @classmethod
    def of(
        cls,
        function: Callable[[Batch], Any],
        decoding: Decoding,
        known: frozenset[int],
        batch: Batch,
    ) -> Self:
        fingerprint = batch.fingerprint() if known else None
        if fingerprint is not None and fingerprint in known:
            return cls(function(batch), batch.n_rows, (fingerprint,), Moments.none(0))
        return cls(function(batch), batch.n_rows, (), batch.moments(decoding))

    def __add__(self, other: "ResultWithEvidence") -> "ResultWithEvidence":
        a, b = self.moments, other.moments
        return ResultWithEvidence(
            self.result + other.result,
            self.n_rows + other.n_rows,
            self.recognized + other.recognized,
            a + b if a.rows and b.rows else a if a.rows else b,
        )

    def shows(self, fingerprints: tuple[int, ...], moments: Moments) -> bool:
        """Whether these are the rows of a pass that had those fingerprints and moments."""
        if self.n_rows != moments.rows:
            return False
        if not self.recognized:
            return _agree(moments, self.moments)
        return self.moments.rows == 0 and sorted(self.recognized) == sorted(fingerprints)


def _agree(a: Moments, b: Moments) -> bool:
    """Whether these can be the same rows, in another order or cut in other places."""
    deviation = np.sqrt(a.scatter / a.weight)
    slack = 1e-10 * deviation + 1e-13 * a.magnitude
    return bool(
        abs(a.weight - b.weight) <= 1e-10 * a.weight
        and (np.abs(a.mean - b.mean) <= slack).all()
        and (np.abs(np.sqrt(b.scatter / a.weight) - deviation) <= slack).all()
    )
