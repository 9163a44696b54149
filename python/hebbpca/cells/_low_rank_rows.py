"""Rows E + LR, which are dense, but are held as a sparse matrix and a low-rank term.

L has a few entries for each cell, such as its covariates, and R has each gene's coefficients.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame, Moments, Precision
from hebbpca._pca.standardization import ROUNDING
from hebbpca._rows.base import AS_STORED, Batch, Operator, identity_frame
from hebbpca._rows.host import HostBatch
from hebbpca._rows.sources import Chunk, open_source
from hebbpca.cells._pieces import Piece
from hebbpca.cells._staging import Lines, gather

# A column's scatter is a difference of those of E and LR, each rounded by about 1e-15 of itself.
# Below this share of them it has too few digits to be scaled up, and counts as 0.
_CANCELLED = 1e-10


class LowRankRows(Batch):
    """E and L are CSR matrices. E has no repeated entries, and is the rows' own to change."""

    is_on_host, weights, first_row = True, None, 0

    def __init__(
        self, E: AnyArray, L: AnyArray, R: Array, n_threads: int, most_bytes: float
    ) -> None:
        self.E, self.L, self.R = HostBatch(E, None, n_threads), HostBatch(L, None, n_threads), R
        self.n_threads, self._most_bytes = n_threads, most_bytes
        self.n_rows, self.n_features = E.shape
        self.stored_dtype = self.dtype = E.dtype
        self._bounds = np.empty((2, 0))  # those of a decoding, once E has been clipped to them

    def clip(self, lowest: Array, highest: Array) -> None:
        """Changes a few of E's values in place. A clipped zero is rare, and makes E be copied."""
        E, R = self.E.X, np.asfortranarray(self.R)
        lengths, indices, values = _lines(E).clip_sum(
            E.data, _lines(self.L.X), R, lowest, highest, self.n_threads
        )
        starts = np.concatenate([[0], lengths.cumsum()])

        def with_new_entries(chunk: Chunk) -> Lines:
            X, rows = chunk.X, chunk.lines
            new = slice(starts[rows.start], starts[rows.stop])
            ends = np.repeat(X.indptr[1:], lengths[rows])
            return (
                np.diff(X.indptr) + lengths[rows],
                np.insert(X.indices, ends, indices[new]),
                np.insert(X.data, ends, values[new]),
            )

        if len(values):
            parts = open_source(E, self.n_threads).read(with_new_entries)
            E = gather(parts, E.shape, self.dtype, self._most_bytes)
            self.E = HostBatch(E, None, self.n_threads)
        vars(self).pop("of_e", None)

    @cached_property
    def of_l(self) -> tuple[Array, Array]:
        """The mean of L's rows, and their scatter about it."""
        moments = self.L.moments()
        frame = Frame(moments.mean, moments.scatter > 0)
        return moments.mean, self.L.operator(frame).scatter(Precision.float64)

    @cached_property
    def of_e(self) -> tuple[Moments, Array]:
        """The moments of E, and Eᵀ(L − its mean)."""
        moments, (l_mean, l_scatter) = self.E.moments(), self.of_l
        cross = _lines(self.E.X).cross_products(_lines(self.L.X), self.n_threads)
        cross -= self.n_rows * np.outer(moments.mean, l_mean)
        return moments, cross * (l_scatter.diagonal() > 0)

    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        self._decode(decoding)
        (of_e, cross), (l_mean, l_scatter), R = self.of_e, self.of_l, self.R
        of_both = of_e.scatter + (R * (l_scatter @ R)).sum(axis=0)
        scatter = of_both + 2 * (R * cross.T).sum(axis=0)
        rounding = _CANCELLED * of_both + self.n_rows * (ROUNDING[self.dtype] * of_e.mean) ** 2
        scatter[scatter <= rounding] = 0
        return Moments(self.n_rows, self.n_rows, of_e.mean + l_mean @ R, scatter, of_e.magnitude)

    def operator(self, frame: Frame) -> Operator:
        """With E and L centred, ZᵀZ = EᵀE + (EᵀL)R + Rᵀ(EᵀL)ᵀ + Rᵀ(LᵀL)R."""
        self._decode(frame.decoding)
        cross, l_scatter = self.of_e[1], self.of_l[1]
        factor = np.hstack([cross, self.R.T]) * frame.gain[:, None]
        identity = np.eye(len(self.R))
        middle = np.block([[0 * identity, identity], [identity, l_scatter]])
        of_e = self.E.operator(self._frames(frame)[0])
        return _core.LessLowRank(of_e, factor, -middle, self.n_threads)

    def project(self, frame: Frame, W: Array) -> AnyArray:
        self._decode(frame.decoding)
        of_e, of_l = self._frames(frame)
        outputs = self.E.project(of_e, W)
        through_l, first = (self.R * frame.gain) @ W, 0
        for part in self.L.map_batches(lambda batch: batch.project(of_l, through_l)):
            outputs[first : first + len(part)] += part
            first += len(part)
        return outputs

    def framed(self, frame: Frame) -> AnyArray:
        self._decode(frame.decoding)
        of_e, of_l = self._frames(frame)
        Z = self.E.framed(of_e)
        return Z + self.L.project(of_l, self.R * frame.gain)

    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        E, L = self.E.X[start:stop], self.L.X[start:stop]
        return type(self)(E, L, self.R, self.n_threads, self._most_bytes)

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        return self.E.nearby(array, dtype)

    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        return self.E.concatenate(parts)

    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        n = self.n_features
        return self.framed(identity_frame(n)).astype(self.dtype)

    def _frames(self, frame: Frame) -> tuple[Frame, Frame]:
        """Those of E and of L. Each takes its own part of the centre, so that neither is large."""
        l_mean = self.of_l[0]
        of_e = Frame(
            frame.centre - l_mean @ self.R, frame.gain, frame.spread or self._spread(frame)
        )
        return of_e, Frame(l_mean, np.ones(len(l_mean), FLOAT64))

    def _spread(self, frame: Frame) -> float:
        """Of the rows in a frame that does not say, if a fit has measured them."""
        if "of_e" not in vars(self):
            return 0
        return float(self.of_e[0].scatter @ frame.gain**2) / self.n_rows

    def _decode(self, decoding: Decoding) -> None:
        """A fit reads the rows as they are, and from then on only within one set of bounds."""
        bounds = np.array([decoding.lowest, decoding.highest])
        if not np.array_equal(bounds, self._bounds):
            assert not self._bounds.size, "clipping cannot be undone"
            self.clip(*bounds)
            self._bounds = bounds


def _lines(X: AnyArray) -> _core.CountLines:
    return Piece.of(Chunk(X, 0, 1)).core
