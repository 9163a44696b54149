"""The likelihood of the observed entries, its gradient and the residuals, from one read of X.

Ĉ is the expected covariance: that of the filled rows, plus the uncertainty of the fills. Its
product with the components is all that the gradient needs, and is ĈV = VΛ at the answer.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Frame, Precision
from hebbpca._pca.gaps.gaussian import LEAST_SIGNAL, Gaussian
from hebbpca._pca.gaps.problem import Problem, local_operator
from hebbpca._rows import Batch

# A variance under this many times the noise floor is no variance.
_NULL_VARIANCE = 4

# A variance this many times the zero level is resolved well enough to reach any usual tol.
_CLEAR_OF_ROUNDING = 1e3
_UNEXPLAINED = 1e-6  # of a column's variance: more than the noise floor leaves of exact data


@dataclass(frozen=True)
class Expectations:
    """The sums of cpp/operators/gaps/gaps.hpp."""

    pull: Array
    code_products: Array
    inverses: Array
    codes: Array
    errors: Array
    error_squares: Array
    fill_squares: Array
    doubts: Array
    mostly_missing: Array
    squared_error: float
    log_determinant: float

    @classmethod
    def of(
        cls, frame: Frame, model: Gaussian, mean: Array, precision: Precision, batch: Batch
    ) -> Self:
        return cls(
            *_core.gap_expectations(
                local_operator(batch, frame),
                batch.weights,
                model.U,
                model.noise_shares,
                mean,
                model.noise,
                precision,
                batch.n_threads,
            )
        )

    def with_complete_rows(self, weight: float, variance: float, model: Gaussian) -> Self:
        """The sums with those of complete rows whose covariance about the mean is variance·I."""
        (n, k), scatter = model.V.shape, weight * variance
        return replace(
            self,
            code_products=self.code_products + scatter * np.diag(model.shrinkage**2),
            inverses=self.inverses + weight * np.eye(k),
            squared_error=self.squared_error
            + scatter * (n - k + np.square(model.noise_shares).sum()),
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
        self.sums: Expectations = problem.rows.total_of_same_rows(of_batch)
        sums, prior = self.sums, problem.prior_rows
        if prior:
            sums = sums.with_complete_rows(prior, problem.prior_variance, model)

        (n, k), weight = V.shape, problem.weight + prior
        freedom, n_values = weight - 1, problem.observed.sum() + prior * n
        c, shares = model.shrinkage, model.noise_shares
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
        """σ², or 0 if it is at its floor, and would fall further."""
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

    @property
    def rank(self) -> int:
        return len(self.model.signal)

    @cached_property
    def centre(self) -> Array:
        """The model's mean of each stored column, in the input's units."""
        seen = self.problem.seen
        return np.asarray(seen.centre + seen.widened(self.mean) / seen.gain)

    @cached_property
    def _doubts(self) -> Array:
        """Σ uᵀA⁻¹u over each column's gaps"""
        sums, U = self.sums, self.model.U
        return np.asarray(np.maximum(sums.doubts + ((U @ sums.mostly_missing) * U).sum(axis=1), 0))

    @cached_property
    def error_freedoms(self) -> Array:
        """Σ (1 − uᵀA⁻¹u) over each column's values. Its Σe² is expected to be σ² times this."""
        U, observed = self.model.U, self.problem.observed
        leverages = ((U @ self.sums.inverses) * U).sum(axis=1) - self._doubts
        return np.asarray(np.clip(observed - leverages, 1e-3 * observed, observed))

    @cached_property
    def column_noises(self) -> Array:
        """σ² for each column, but less for one that was divided by more than its deviation."""
        problem = self.problem
        shares = problem.column_variances / problem.prior_variance if problem.prior_rows else 1
        return np.asarray(self.noise * np.minimum(shares, np.ones(problem.n_columns)))

    @cached_property
    def gap_noises(self) -> Array:
        """What the noise adds to each column's scatter, through its gaps."""
        return np.asarray(self.column_noises * (self.problem.weight - self.problem.observed))

    @property
    def is_lost_in_rounding(self) -> bool:
        """Whether columns in huge units leave too few digits for the noise of the small ones."""
        problem, variances = self.problem, self.problem.column_variances
        least = _CLEAR_OF_ROUNDING * _core.zero_level(float(variances.sum()))
        least = max(least, 2 * problem.noise_floor)
        # Data of exactly low rank have no noise either, but their small columns are explained.
        are_lost = variances < _CLEAR_OF_ROUNDING * least
        are_lost &= self.sums.error_squares > _UNEXPLAINED * problem.squares
        return bool(self.model.noise < least and are_lost.any())

    @property
    def parameter_share(self) -> float:
        """The number of loadings and means, over that of the observed values and the prior's."""
        n = self.problem.n_columns
        n_values = self.problem.observed.sum() + n * self.problem.prior_rows
        return float(self._n_parameters / n_values)

    @property
    def _n_parameters(self) -> int:
        n, k = self.problem.n_columns, self.rank
        return n * (k + 1) - k * (k - 1) // 2

    @property
    def expected_diagonal(self) -> Array:
        """That of Ĉ, without the prior's rows."""
        problem = self.problem
        of_values = problem.squares + problem.observed * self.mean**2
        of_gaps = self.sums.fill_squares + self.noise * self._doubts + self.gap_noises
        return np.asarray((of_values + of_gaps) / (problem.weight - 1))

    @cached_property
    def information_criterion(self) -> float:
        """Akaike's for small samples (AICc), with the likelihood in the input's units."""
        problem, model, sums = self.problem, self.model, self.sums
        log_noises = math.log(model.noise) - 2 * np.log(problem.frame.gain)
        determinants = sums.log_determinant + problem.observed @ log_noises
        determinants -= problem.weight * np.log(model.noise_shares).sum()
        distances = sums.squared_error / model.noise + sums.code_products.diagonal() @ (
            1 / model.variances
        )
        penalty = (
            2 * self._n_parameters / max(1 - self._n_parameters / problem.observed.sum(), 1e-3)
        )
        return float(determinants + distances + penalty)

    def spectrum(self) -> tuple[Array, Array]:
        """The variances and their residuals, and after them the noise's."""
        variances = np.append(np.where(self.is_null, 0, self.model.variances), self.noise)
        return variances, np.append(self.residuals, self.miss)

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
        weight = self.problem.weight + self.problem.prior_rows
        whitened = self.outside / noise + V @ (self.inside / variances[:, None])
        for_w = whitened @ ((np.sqrt(self.model.signal) / variances)[:, None] * self.rotation)
        for_mean = self.mean_outside / noise + V @ (self.mean_inside / variances)
        along = noise * (self.inside.diagonal() / variances**2).sum()
        for_noise = 0 if self.has_no_noise else (self.noise_excess / noise + along) / 2
        return -pack(for_w, for_mean * weight / (weight - 1), for_noise)
