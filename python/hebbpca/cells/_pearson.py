"""Pearson residuals of a negative binomial (Lause, Berens and Kobak 2021), never made dense.

A count x has the residual x/σ − μ/σ, where σ² = μ + μ²/θ, and μ is its cell's total times its
gene's share. The first term is sparse. The second is a smooth function of the logarithm of the
total, so a few Chebyshev polynomials of that hold it for all the genes: it has low rank.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from hebbpca._common.types import Array

CELLS_AT_ONCE = 2**16  # whose polynomials are held, in a few megabytes


class Pearson(NamedTuple):
    """What a fit keeps, for new cells."""

    theta: float
    shares: Array  # of the chosen genes, in the total of their counts
    bound: float  # on the residuals' size


def residuals_of_zeros(totals: Array, shares: Array, theta: float) -> Array:
    """−μ/σ, with a row for each total and a column for each share."""
    mu = np.outer(totals, shares)
    residuals: Array = -np.sqrt(mu / (1 + mu / theta))
    return residuals


class Polynomials:
    """Chebyshev polynomials of log(total), as many as hold the zeros' residuals to `precision`."""

    def __init__(self, totals: Array, precision: float) -> None:
        self._totals = totals
        logs = np.log(totals[totals > 0]) if totals.any() else np.zeros(1)
        self._middle = (logs.max() + logs.min()) / 2
        self._radius = max((logs.max() - logs.min()) / 2, precision)
        # The residual is singular where μ = −θ, which is π off the real line in log(total). That
        # sets the rate at which the interpolants converge (Bernstein's ellipse).
        self.count = 1 + math.ceil(-math.log(precision) / math.asinh(math.pi / self._radius))

    def at(self, cells: slice) -> Array:
        """Their values, in a row for each cell. An empty cell's are 0, as its residuals are."""
        totals = self._totals[cells]
        logs = np.log(totals, where=totals > 0, out=np.full(len(totals), self._middle))
        values: Array = chebvander((logs - self._middle) / self._radius, self.count - 1)
        values[totals <= 0] = 0
        return values

    def coefficients(self, function: Callable[[Array], Array]) -> Array:
        """Those that interpolate each column of function(totals)."""
        nodes = chebpts1(self.count)
        values = function(np.exp(self._middle + self._radius * nodes))
        return np.linalg.solve(chebvander(nodes, self.count - 1), values)


def sums_over_zeros(totals: Array, shares: Array, theta: float, bound: float) -> Array:
    """Σz and Σz² in two rows, for the clipped residuals z of genes that had no counts at all."""
    polynomials = Polynomials(totals, 1e-13)
    starts = range(0, len(totals), CELLS_AT_ONCE)
    weights = sum(polynomials.at(slice(i, i + CELLS_AT_ONCE)).sum(axis=0) for i in starts)

    def with_squares(some_totals: Array) -> Array:
        z = residuals_of_zeros(some_totals, shares, theta)
        return np.hstack([z, z**2])

    sums: Array = (weights @ polynomials.coefficients(with_squares)).reshape(2, -1)
    # Clipping puts a corner in the function. It takes μ > bound², which few genes can have.
    for gene in np.flatnonzero(residuals_of_zeros(totals.max(), shares, theta) < -bound):
        z = np.maximum(residuals_of_zeros(totals, shares[gene], theta), -bound)
        sums[:, gene] = z.sum(), np.square(z).sum()
    return sums
