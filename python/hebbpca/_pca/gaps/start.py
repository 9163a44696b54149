"""A first model, from a rough fit of the mean-filled rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._pca.gaps.gaussian import Gaussian
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.problem import Problem

# How many components past the last to estimate. On images, digits and noise with a fifth missing,
# ten saved a third to a half of the iterations, and six saved less.
RUNNERS_UP = 10

# An estimate is at least this share of the mean-filled noise, or of the noise for a signal.
_LEAST_NOISE, _LEAST_SIGNAL = 0.1, 0.01


@dataclass(frozen=True)
class Start:
    model: Gaussian
    mean: Array
    runners_up: Array  # the next components, which the last ones are slow to part from
    runner_variances: Array

    @classmethod
    def of(cls, problem: Problem, k: int, V: Array, values: Array, diagonal: Array) -> Self:
        """From k or more eigenpairs of the mean-filled covariance F, and its diagonal.

        If a share p of each column is observed, at random, F is about P·C·P + (I − P)·diag(F),
        for P = diag(p). This solves for the true covariance C, within the span of V.
        """
        p, n = problem.observed_shares, len(V)
        inner = np.diag(values) - (V.T * ((1 - p) * diagonal)) @ V
        Q, R = np.linalg.qr(V / p[:, None])
        variances, rotation = np.linalg.eigh(R @ inner @ R.T)
        variances, V = variances[::-1], Q @ rotation[:, ::-1]

        left = (diagonal / p).sum() - variances[:k].sum()
        left_of_filled = diagonal.sum() - values[:k].sum()
        noise = max(max(left, _LEAST_NOISE * left_of_filled) / (n - k), problem.noise_floor)
        signal = np.maximum(variances - noise, _LEAST_SIGNAL * noise)
        return cls(Gaussian(V[:, :k], signal[:k], noise), np.zeros(n), V[:, k:], signal[k:] + noise)

    @classmethod
    def from_higher_rank(cls, point: Point, k: int) -> Self:
        model, rest = point.model, (len(point.mean) - point.rank) * point.model.noise
        return cls.from_eigenpairs(point.problem, k, model.V, model.variances, rest, point.mean)

    @classmethod
    def from_eigenpairs(
        cls, problem: Problem, k: int, V: Array, variances: Array, rest: float, mean: Array
    ) -> Self:
        """From k or more eigenpairs of a covariance, and the sum of its other eigenvalues."""
        noise = max((variances[k:].sum() + rest) / (len(V) - k), problem.noise_floor)
        signal = np.maximum(variances - noise, _LEAST_SIGNAL * noise)
        return cls(Gaussian(V[:, :k], signal[:k], noise), mean, V[:, k:], signal[k:] + noise)
