"""Rows as a model of gaps completes them, for the solvers: their scatter is (N − 1)Ĉ."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Capabilities, Cost, Frame, Precision
from hebbpca._pca.gaps.gaussian import Gaussian
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.problem import local_operator
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.solving import Known, solve
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Batch

_FLOPS = 1e10  # a second, about what the small products for each row reach on one core


@dataclass(frozen=True)
class ExpectedScatter:
    """Σ w (ẑ·factors + offset)(…)ᵀ over the filled rows ẑ, plus the uncertainty of the fills.

    ẑ is in the model's frame, with a mean of 0. Vectors are over the chosen columns of `seen`.
    """

    point: Point
    seen: Standardization
    n_rows: int
    n_threads: int

    @classmethod
    def of(
        cls, point: Point, seen: Standardization, n_rows: int, n_threads: int, *, center: bool
    ) -> Self:
        """In the units of `seen`, whose mean and diagonal become the model's."""
        own = point.problem.seen
        mean = point.centre
        variances = own.widened(point.expected_diagonal) * (seen.gain / own.gain) ** 2
        if center:
            return cls(point, remeasured(seen, mean - seen.centre, variances), n_rows, n_threads)
        variances += seen.weight / seen.degrees_of_freedom * np.square(mean * seen.gain)
        return cls(point, remeasured(seen, 0, variances), n_rows, n_threads)

    def solve(self, options: Options) -> Report:
        seen = self.seen
        known = Known(seen.trace, int(seen.takes_part.sum()), seen.chosen(seen.diagonal))
        report = solve(self, options, known, self.n_threads)
        if report.converged:
            report.vectors[np.ix_(~seen.chosen(seen.takes_part), report.values > 0)] = 0
        return report

    def in_model_frame(self, W: Array) -> Array:
        """W for rows in the model's frame, so that they get the same outputs as in this one."""
        return np.ascontiguousarray(W[self._places] * self.factors[:, None])

    @cached_property
    def factors(self) -> Array:
        own = self.point.problem.seen
        return own.chosen(self.seen.gain / own.gain)

    @cached_property
    def _places(self) -> Array:
        """Those of the model's columns among this operator's."""
        return np.flatnonzero(self.seen.chosen(self.point.problem.seen.widened(self.factors)))

    @property
    def n_features(self) -> int:
        return len(self.seen.chosen(self.seen.mean))

    def capabilities(self) -> Capabilities:
        problem, (n, m) = self.point.problem, self.point.model.V.shape
        gaps = n - problem.observed.sum() / problem.weight
        seconds = 2 * self.n_rows / (_FLOPS * self.n_threads)  # of a multiply-add in each row
        inference = seconds * (2 * n * m + gaps * m * m / 2 + m**3)
        column = seconds * (2 * n + 2 * gaps * m + m * m)
        return Capabilities(Cost(inference, 0, column, n * column))

    def hebbian(self, W: Array, precision: Precision) -> Array:
        point, problem, seen = self.point, self.point.problem, self.seen
        scaled = self.in_model_frame(W)
        of_batch = partial(expected_product, problem.frame, point.model, point.mean, scaled)
        product = problem.rows.total_of_same_rows(of_batch) + point.gap_noises[:, None] * scaled
        offset = seen.chosen((point.centre - seen.centre) * seen.gain)
        H: Array = seen.weight * np.outer(offset, offset @ W)
        H[self._places] += product * self.factors[:, None]
        return H

    def scatter(self, precision: Precision) -> Array:
        return self.hebbian(np.eye(self.n_features), precision)


def remeasured(seen: Standardization, move: Array | float, variances: Array) -> Standardization:
    """With the mean moved, in the input's units, and with these variances, in the frame's."""
    diagonal = variances * seen.degrees_of_freedom
    return replace(seen, mean=seen.mean + move, centre=seen.centre + move, diagonal=diagonal)


def expected_product(frame: Frame, model: Gaussian, mean: Array, W: Array, batch: Batch) -> Array:
    """The batch's expected scatter times W, but for the σ² that each gap adds to the diagonal."""
    return _core.expected_product(
        local_operator(batch, frame),
        batch.weights,
        model.U,
        model.noise_shares,
        mean,
        model.noise,
        W,
        batch.n_threads,
    )
