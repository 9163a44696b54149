"""The reference that keeps a stream's signs steady."""

from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Moments, inner_products


class Landmark(NamedTuple):
    """The components at an earlier point, which later signs follow.

    It is renewed by rule as rows come in, and never because someone looked.
    """

    vectors: Array
    rows: int = 0
    weight: float = 0
    variance: float = 0  # in all, about the mean

    def is_outgrown(self, moments: Moments, factor: float) -> bool:
        return bool(
            moments.weight >= factor * self.weight
            or moments.scatter.sum() >= factor * self.variance
        )

    def aligned(self, vectors: Array, n_threads: int) -> Array:
        """Each follows its earlier self; else the one it swapped with; else its largest entry."""
        k, known = vectors.shape[1], min(vectors.shape[1], self.vectors.shape[1])
        cues = np.zeros(k)
        if known:
            cosines = inner_products(self.vectors, vectors, n_threads)
            cues = cosines[np.abs(cosines).argmax(axis=0), np.arange(k)]
            own = cosines.diagonal()
            cues[:known] = np.where(np.abs(own) > 0.2, own, cues[:known])
        for i in np.flatnonzero(np.abs(cues) < 0.05):
            cues[i] = vectors[np.abs(vectors[:, i]).argmax(), i]
        return vectors * np.where(cues < 0, -1.0, 1.0)
