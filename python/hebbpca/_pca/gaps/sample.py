"""A few of the rows, from all over X, to try a model on."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Frame
from hebbpca._pca.gaps.problem import Problem, local_operator
from hebbpca._rows import Batch

# A sample has a sixteenth of the entries, within these bounds, so a trial costs under an iteration.
_LEAST_ENTRIES, _MOST_ENTRIES = 2**15, 2**18
_LEAST_ROWS, _MOST_ROWS = 8, 2000
_RUNS = 32  # of neighbouring rows, evenly spaced

_MOST_PAIRED = 128  # columns, evenly spaced, whose pairs are counted


@dataclass(frozen=True)
class Sample:
    values: Array  # in the problem's frame, with NaN in each gap
    weights: Array

    @classmethod
    def of(cls, problem: Problem, n_rows: int) -> Self:
        """It takes one pass. `n_rows` counts those with a weight above 0."""
        n = problem.n_columns
        entries = min(max(n_rows * n // 16, _LEAST_ENTRIES), _MOST_ENTRIES)
        count = min(max(entries // n, _LEAST_ROWS), _MOST_ROWS)
        n_runs = min(_RUNS, count)
        period, length = -(-n_rows // n_runs), -(-count // n_runs)
        if length >= period:
            period = length = n_rows
        runs = problem.rows.total_of_same_rows(partial(_runs, problem.frame, period, length))
        return cls(*map(np.concatenate, zip(*runs, strict=True)))

    @property
    def has_unconnected_columns(self) -> bool:
        """Whether two columns are seen together a tenth as often as by chance, or less."""
        step = -(-self.values.shape[1] // _MOST_PAIRED)
        is_observed = 1.0 - np.isnan(self.values[:, ::step])
        together = is_observed.T @ is_observed
        by_chance = np.outer(together.diagonal(), together.diagonal()) / max(len(is_observed), 1)
        # Scattered gaps leave a pair that should have 15 rows with 1 about once in 200,000 pairs.
        return bool(((by_chance > 15) & (together < 0.1 * by_chance)).any())


def _runs(frame: Frame, period: int, length: int, batch: Batch) -> list[tuple[Array, Array]]:
    """The batch's part of each run. A run is the first `length` rows of each `period`."""
    runs = []
    for first in range(-(batch.first_row % period), batch.n_rows, period):
        start, stop = max(first, 0), min(first + length, batch.n_rows)
        if start < stop:
            run = batch.rows(start, stop)
            weights = np.ones(stop - start) if run.weights is None else run.weights
            counts = weights > 0
            values = local_operator(run, frame).read()[counts] / np.sqrt(weights[counts, None])
            runs.append((values, weights[counts].astype(np.float64)))
    return runs
