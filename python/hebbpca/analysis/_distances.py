"""Each row's distance along the components (Hotelling's T²), and off them (Q)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._rows.base import BATCH_ELEMENTS
from hebbpca._rows.opening import as_float64, open_weights
from hebbpca._rows.tables import as_weights
from hebbpca.analysis._fitted import of_genotypes, score_variances, unwhitened
from hebbpca.analysis._reading import host_parts, measure_rows, score_batches, standardized_tiles


@dataclass
class Distances:
    """Some rows' distances from a model, and what their limits need. Sums are weighted.

    A component with no variance is no part of the model, so a score on it counts towards Q. For a
    row with gaps, Q is the residual of least squares on its observed entries.
    """

    t2: Array
    q: Array
    weights: Array
    index: Any  # of pandas, or None
    score_sums: Array  # Σ t/√λ for each component that has variance
    rows_with_gaps: Array
    gaps: Array  # for each of those rows, a bit for each column
    noise_sums: Array  # 2×n, if the model takes gaps; their ratio estimates each column's noise

    @classmethod
    def of(cls, model: Any, X: Any, sample_weight: Any = None) -> Self:
        reader = _Reader(unwhitened(model), open_weights(sample_weight, None))
        with np.errstate(over="ignore"):  # a distance that overflows is still past its limit
            both, index = measure_rows(model, X, reader.measure)
        weights = as_weights(sample_weight, len(both))
        return cls(
            both[:, 0].copy(),
            both[:, 1].copy(),
            np.ones(len(both)) if weights is None else weights,
            index,
            reader.score_sums,
            np.concatenate(reader.rows_with_gaps),
            np.concatenate(reader.gaps),
            reader.noise_sums,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The parts' rows, one after the other. Their models must have the same columns."""
        starts = np.cumsum([0, *(len(part.q) for part in parts[:-1])])
        return cls(
            np.concatenate([part.t2 for part in parts]),
            np.concatenate([part.q for part in parts]),
            np.concatenate([part.weights for part in parts]),
            None,
            np.empty(0),
            np.concatenate([p.rows_with_gaps + at for p, at in zip(parts, starts, strict=True)]),
            np.concatenate([part.gaps for part in parts]),
            np.sum([part.noise_sums for part in parts], axis=0),
        )


def varying_components(model: Any) -> Array:
    """Those that have variance, as columns."""
    return np.asfortranarray(model.components_[score_variances(model) > 0].T, np.float64)


def freedom_by_pattern(model: Any, patterns: Array) -> Iterator[Array]:
    """For rows with these gaps, a few at a time: each entry's residual degrees of freedom.

    That is 1 − its leverage, and is the share of its column's noise that Q holds.
    """
    V, has_values = varying_components(model), model._has_values()
    n_parts = 1 + 8 * len(patterns) * len(V) // BATCH_ELEMENTS
    for part in np.array_split(patterns, n_parts):
        is_gap = np.unpackbits(part, axis=1, count=len(V)).astype(bool) | ~has_values
        yield _core.observed_residuals(np.where(is_gap, np.nan, 0), V)[1]


class _Reader:
    """Measures the parts of X in their order, and keeps the sums over them."""

    def __init__(self, model: Any, weights: Array | None) -> None:
        self._model, self._variances = model, score_variances(model)
        # The number of weights is checked once the rows have been counted.
        self._weights = np.ones(1) if weights is None or not weights.size else np.ravel(weights)
        self._n_read = 0
        self._takes_gaps = getattr(model, "_takes_gaps", False)
        n = model.components_.shape[1] if self._takes_gaps else 0
        self.score_sums = np.zeros(np.count_nonzero(self._variances))
        self.noise_sums = np.zeros((2, n))
        self.rows_with_gaps = [np.empty(0, np.intp)]
        self.gaps = [np.empty((0, -(-n // 8)), np.uint8)]

    def measure(self, X: Any) -> Array:
        """T² and Q, side by side."""
        model, first = self._model, self._n_read
        both = np.concatenate([np.empty((0, 2)), *map(self._of_scores, score_batches(model, X))])
        if of_genotypes(model):
            both[:, 1] = np.nan
        elif len(both) and len(self._variances) < model.components_.shape[1]:
            both[:, 1] += as_float64(model._standardized_errors(X))
        if len(both) and self._takes_gaps:
            self._measure_gaps(X, first, both[:, 1])
        return both

    def _of_scores(self, scores: Array) -> Array:
        varies = self._variances > 0
        standardized = scores[:, varies] / np.sqrt(self._variances[varies])
        self.score_sums += self._weights_of(self._n_read, len(scores)) @ standardized
        self._n_read += len(scores)
        squares = partial(np.einsum, "ij,ij->i")
        others = scores[:, ~varies]
        return np.column_stack([squares(standardized, standardized), squares(others, others)])

    def _measure_gaps(self, X: Any, first: int, q: Array) -> None:
        """Replace Q in the rows with gaps, note where those are, and sum each column's noise."""
        V, has_values, row = varying_components(self._model), self._model._has_values(), 0
        for part in host_parts(self._model, X):
            if part.is_sparse and not np.isnan(part.X.data).any():  # these are never made dense
                row += part.n_rows
                continue
            for _, Z in standardized_tiles(self._model, part):
                residuals, freedom = _core.observed_residuals(Z, V)
                squares, weights = residuals**2, self._weights_of(first + row, len(Z))
                self.noise_sums += weights @ _own_noise(squares, freedom), weights @ freedom**2
                is_gap = np.isnan(Z) & has_values
                with_gaps = np.flatnonzero(is_gap.any(axis=1))
                q[row + with_gaps] = squares[with_gaps].sum(axis=1)
                self.rows_with_gaps.append(first + row + with_gaps)
                self.gaps.append(np.packbits(is_gap[with_gaps], axis=1))
                row += len(Z)

    def _weights_of(self, first: int, count: int) -> Array:
        return self._weights.take(np.arange(first, first + count), mode="clip")


def _own_noise(squares: Array, freedom: Array) -> Array:
    """A squared residual holds f² of its column's noise, and f(1 − f) of the other columns'. This
    takes the second part away, at the row's mean noise."""
    degrees = np.maximum(freedom.sum(axis=1, keepdims=True), 1)
    return np.asarray(
        squares - freedom * (1 - freedom) * squares.sum(axis=1, keepdims=True) / degrees
    )
