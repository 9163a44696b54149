"""The likelihood of the observed entries, its gradient and the residuals, from one read of X.

Ĉ is the expected covariance: that of the filled rows, plus the uncertainty of the fills. Its
product with the components is all that the gradient needs, and is ĈV = VΛ at the answer.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame, Precision
from hebbpca._pca.gaps.gaussian import LEAST_SIGNAL, Gaussian, noise_floor
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Batch, Rows

# A variance under this many times the noise floor is no variance.
_NULL_VARIANCE = 4


@dataclass(frozen=True)
class Problem:
    """Rows with gaps, in a frame that leaves the gaps as NaN."""

    rows: Rows
    frame: Frame
    weight: float  # Σw
    observed: Array  # Σw over each column's values
    center: bool
    noise_floor: float

    @classmethod
    def of(cls, rows: Rows, seen: Standardization, *, center: bool) -> Self:
        """`seen` is of the mean-filled rows."""
        filled, observed = seen.decoding, seen.chosen(seen.observed)
        decoding = Decoding(filled.columns, True, lowest=filled.lowest, highest=filled.highest)
        frame = Frame(seen.frame.centre, seen.frame.gain, 0, decoding)
        floor = noise_floor(seen.chosen(seen.diagonal) / observed)
        return cls(rows, frame, seen.weight, observed, center, floor)

    @property
    def observed_shares(self) -> Array:
        return self.observed / self.weight


@dataclass(frozen=True)
class Expectations:
    """The sums of cpp/operators/gaps/gaps.hpp."""

    pull: Array
    code_products: Array
    inverses: Array
    codes: Array
    errors: Array
    squared_error: float
    log_determinant: float

    @classmethod
    def of(
        cls, frame: Frame, model: Gaussian, mean: Array, precision: Precision, batch: Batch
    ) -> Self:
        Z = batch.operator(frame)
        if not isinstance(Z, _core.LocalOperator):
            raise ValueError(
                "missing='model' cannot be fitted on a device. Use missing='mean', or bring X to "
                "the host."
            )
        return cls(
            *_core.gap_expectations(
                Z,
                batch.weights,
                model.U,
                model.noise_shares,
                mean,
                model.noise,
                precision,
                batch.n_threads,
            )
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def pack(W: Array, mean: Array, log_noise: float) -> Array:
    """The parameters as one vector. The covariance is WWᵀ + σ²I."""
    return np.concatenate([W.ravel(), mean, [log_noise]])


def unpack(parameters: Array, n: int) -> tuple[Array, Array, float]:
    return parameters[: -n - 1].reshape(n, -1), parameters[-n - 1 : -1], float(parameters[-1])


class Point:
    """A value of the parameters, and what one read of the rows says about it."""

    def __init__(self, problem: Problem, parameters: Array, precision: Precision) -> None:
        self.problem, self.precision = problem, precision
        W, self.mean, log_noise = unpack(parameters, len(problem.observed))
        noise = max(math.exp(log_noise), problem.noise_floor)
        self.parameters = pack(W, self.mean, math.log(noise))
        V, lengths, self.rotation = np.linalg.svd(W, full_matrices=False)
        self.model = model = Gaussian(V, np.maximum(lengths**2, LEAST_SIGNAL * noise), noise)
        of_batch = partial(Expectations.of, problem.frame, model, self.mean, precision)
        sums: Expectations = problem.rows.total_of_same_rows(of_batch)

        (n, k), weight, freedom = V.shape, problem.weight, problem.weight - 1
        c, shares, n_values = model.shrinkage, model.noise_shares, problem.observed.sum()
        code_squares = sums.code_products.diagonal()
        doubt = sums.inverses - weight * np.eye(k)  # Σ(A⁻¹ − I), which complete rows add 0 to

        # ĈV − VΛ = V·inside + outside, and likewise the mean of the filled rows
        projected = (sums.code_products + noise * doubt) / np.outer(c, c) / freedom  # VᵀĈV
        self.inside = projected - np.diag(model.variances)
        self.outside = model.off_components(sums.pull) / (c * freedom)
        self.mean_inside = sums.codes / c / weight * problem.center
        self.mean_outside = model.off_components(sums.errors) / weight * problem.center

        # tr Ĉ − tr VᵀĈV − (n − k)σ²
        along = shares / c**2 @ (shares * code_squares + noise * doubt.diagonal())
        left = sums.squared_error + noise * (weight * n - n_values) - along
        self.noise_excess = float(left / freedom - (n - k) * noise)
        self.has_no_noise = noise < 1.001 * problem.noise_floor and self.noise_excess < 0

        # −log L − ½ log |covariance|, over N − 1. The second term makes the divisor of Ĉ N − 1.
        determinants = sums.log_determinant + (n_values - n) * math.log(noise)
        determinants -= freedom * np.log(shares).sum()
        distances = sums.squared_error / noise + (code_squares / model.variances).sum()
        self.loss = float(determinants + distances) / (2 * freedom)

    @property
    def noise(self) -> float:
        """σ², or 0 if only its floor holds it up."""
        return 0 if self.has_no_noise else self.model.noise

    @cached_property
    def is_null(self) -> Array:
        """Which components have no variance."""
        return self.has_no_noise & (self.model.variances < _NULL_VARIANCE * self.model.noise)

    @cached_property
    def residuals(self) -> Array:
        """‖Ĉv − λv‖ / λ"""
        errors = np.sqrt(np.square(self.inside).sum(axis=0) + np.square(self.outside).sum(axis=0))
        return np.where(self.is_null, 0, errors / self.model.variances)

    def spectrum(self, count: int) -> tuple[Array, Array]:
        """The variances and their residuals. Of n components, the last is the noise."""
        variances = np.append(np.where(self.is_null, 0, self.model.variances), self.noise)
        return variances[:count], np.append(self.residuals, self.miss)[:count]

    @cached_property
    def misses(self) -> dict[str, float]:
        """How far a step of EM would move each thing, relatively. At the answer all are 0."""
        (n, k), variances = self.model.V.shape, self.model.variances
        least = variances[~self.is_null].min(initial=variances[0])
        mean = (self.mean_inside**2 / np.maximum(variances, least)).sum()
        mean += np.square(self.mean_outside).sum() / least
        noise = 0 if self.has_no_noise else abs(self.noise_excess) / (n - k) / self.noise
        worst = int(self.residuals.argmax())
        return {
            f"component {worst}": float(self.residuals[worst]),
            "the mean": math.sqrt(mean),
            "the noise variance": noise,
        }

    @property
    def miss(self) -> float:
        return max(self.misses.values())

    def meets(self, tol: float) -> bool:
        return self.miss <= tol and self.precision == Precision.float64

    @cached_property
    def gradient(self) -> Array:
        """That of the loss. With Σ the covariance, it is −Σ⁻¹(Ĉ − Σ)Σ⁻¹W for W."""
        V, variances, noise = self.model.V, self.model.variances, self.model.noise
        weight = self.problem.weight
        whitened = self.outside / noise + V @ (self.inside / variances[:, None])
        for_w = whitened @ ((np.sqrt(self.model.signal) / variances)[:, None] * self.rotation)
        for_mean = self.mean_outside / noise + V @ (self.mean_inside / variances)
        along = noise * (self.inside.diagonal() / variances**2).sum()
        for_noise = 0 if self.has_no_noise else (self.noise_excess / noise + along) / 2
        return -pack(for_w, for_mean * weight / (weight - 1), for_noise)
