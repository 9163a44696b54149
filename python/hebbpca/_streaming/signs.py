"""The reference that keeps a stream's signs steady."""

import math
from typing import NamedTuple, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import with_aligned_signs
from hebbpca._streaming.totals import Totals

# How many components are followed while nobody reads them. More would cost as much as a solve.
_MOST_FOLLOWED = 32


class SignReference(NamedTuple):
    """The components as they were after this many rows. Later signs follow them."""

    vectors: Array
    rows: int = 0

    def is_stale(self, totals: Totals) -> bool:
        """Whether a fifth of the rows that still count are newer."""
        remembered = min(self.rows, totals.plan.half_life or math.inf)
        return 4 * (totals.n_rows - self.rows) >= remembered

    def followed(self, totals: Totals, n_threads: int) -> Self:
        count = min(totals.plan.count, _MOST_FOLLOWED)
        leading = self.aligned(totals.follow(self.vectors, count, n_threads), n_threads)
        others = self.vectors[:, leading.shape[1] :]
        return type(self)(np.hstack([leading, others]) if others.size else leading, totals.n_rows)

    def aligned(self, vectors: Array, n_threads: int) -> Array:
        return with_aligned_signs(vectors, self.vectors, n_threads)
