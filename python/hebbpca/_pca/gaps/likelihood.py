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
from hebbpca._core import Frame, Precision
from hebbpca._pca.gaps.gaussian import LEAST_SIGNAL, Gaussian
from hebbpca._rows import Batch, Rows

# A variance under this many times the noise floor is no variance.
_NULL_VARIANCE = 4

# Shares of the noise that keep the steps of a faint component finite. They change the number of
# steps, and not the answer.
_SHIFT, _DAMPING = 0.8, 0.1


@dataclass(frozen=True)
class Problem:
    """Rows with gaps, in a frame that leaves the gaps as NaN."""

    rows: Rows
    frame: Frame
    weight: float  # Σw
    observed: Array  # Σw over each column's values
    center: bool
    noise_floor: float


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
        sums: Expectations = problem.rows.total_of_same_rows(
            partial(Expectations.of, problem.frame, model, self.mean, precision)
        )

        (n, k), weight, freedom = V.shape, problem.weight, problem.weight - 1
        c, shares, n_values = model.shrinkage, model.noise_shares, problem.observed.sum()
        code_squares = sums.code_products.diagonal()
        doubt = sums.inverses - weight * np.eye(k)  # Σ(A⁻¹ − I), which complete rows add 0 to

        # ĈV − VΛ = V·inside + outside, and likewise the mean of the filled rows
        self.inside = (sums.code_products + noise * doubt) / np.outer(c, c) / freedom - np.diag(
            model.variances
        )
        self.outside = self._off_components(sums.pull) / (c * freedom)
        self.mean_inside = sums.codes / c / weight * problem.center
        self.mean_outside = self._off_components(sums.errors) / weight * problem.center

        # tr Ĉ − tr VᵀĈV − (n − k)σ²
        along = shares / c**2 @ (shares * code_squares + noise * doubt.diagonal())
        left = sums.squared_error + noise * (weight * n - n_values) - along
        self.noise_excess = float(left / freedom - (n - k) * noise)
        self.has_no_noise = noise < 1.001 * problem.noise_floor and self.noise_excess < 0

        # −log L − ½ log |covariance|, over N − 1. The second term makes the divisor of Ĉ N − 1.
        determinants = (
            (n_values - n) * math.log(noise) + sums.log_determinant - freedom * np.log(shares).sum()
        )
        distances = sums.squared_error / noise + (code_squares / model.variances).sum()
        self.loss = float(determinants + distances) / (2 * freedom)

    @cached_property
    def is_null(self) -> Array:
        """Which components have no variance."""
        return self.has_no_noise & (self.model.variances < _NULL_VARIANCE * self.model.noise)

    @cached_property
    def residuals(self) -> Array:
        """‖Ĉv − λv‖ / λ"""
        errors = np.sqrt(np.square(self.inside).sum(axis=0) + np.square(self.outside).sum(axis=0))
        return np.where(self.is_null, 0, errors / self.model.variances)

    @cached_property
    def misses(self) -> dict[str, float]:
        """How far a step of EM would move each thing, relatively. At the answer all are 0."""
        (n, k), model = self.model.V.shape, self.model
        variances = np.maximum(
            model.variances, model.variances[~self.is_null].min(initial=model.variances[0])
        )
        mean = (self.mean_inside**2 / variances).sum() + np.square(
            self.mean_outside
        ).sum() / variances[-1]
        noise = 0 if self.has_no_noise else abs(self.noise_excess) / (n - k) / model.noise
        worst = int(self.residuals.argmax())
        return {
            f"component {worst}": float(self.residuals[worst]),
            "the mean": math.sqrt(mean),
            "the noise variance": noise,
        }

    @property
    def miss(self) -> float:
        return max(self.misses.values())

    @cached_property
    def gradient(self) -> Array:
        """That of the loss. With Σ the covariance, it is −Σ⁻¹(Ĉ − Σ)Σ⁻¹W for W."""
        V, variances, noise = self.model.V, self.model.variances, self.model.noise
        whitened = self.outside / noise + V @ (self.inside / variances[:, None])
        for_w = whitened @ ((np.sqrt(self.model.signal) / variances)[:, None] * self.rotation)
        for_mean = self.mean_outside / noise + V @ (self.mean_inside / variances)
        for_noise = (
            self.noise_excess / noise + noise * (self.inside.diagonal() / variances**2).sum()
        )
        weight = self.problem.weight
        return -pack(
            for_w, for_mean * weight / (weight - 1), 0 if self.has_no_noise else for_noise / 2
        )

    def em_step(self, gradient: Array) -> Array:
        """The gradient over the curvature that complete rows would give: to first order, the step
        that EM takes. A column's part is lengthened by the share of it that is missing."""
        problem, model = self.problem, self.model
        (n, k), V, variances = model.V.shape, model.V, model.variances
        for_w, for_mean, for_noise = unpack(gradient, n)
        both = np.column_stack([for_w @ self.rotation.T, for_mean])
        inside = V.T @ both

        # Out of their span, components turn as in a power iteration, shifted by most of the noise.
        seen = problem.observed / problem.weight
        outside = self._off_components((both - V @ inside) / seen[:, None])
        outside *= model.noise * np.append(variances / (variances - _SHIFT * model.noise), 1)

        # Within it, this is the shortest change of W that gives the wanted change of covariance.
        lengths, signal = np.sqrt(model.signal), model.signal + _DAMPING * model.noise
        pairs = inside[:, :k] * lengths
        turn = (
            (pairs + pairs.T)
            * lengths
            * np.outer(variances, variances)
            / np.add.outer(signal, signal) ** 2
        )
        step = outside + V @ np.column_stack([turn, inside[:, k] * variances])

        noise_curvature = max(seen.sum() - k, 0.1 * (n - k)) / 2
        return pack(
            step[:, :k] @ self.rotation,
            step[:, k] * problem.center,
            0 if self.has_no_noise else for_noise / noise_curvature,
        )

    def stride(self, step: Array) -> float:
        """The largest relative change that a step makes in σ², or in a column of W."""
        for_w, _, for_noise = unpack(step, len(self.mean))
        lengths = np.square(for_w @ self.rotation.T).sum(axis=0)
        return max(abs(for_noise), math.sqrt((lengths / self.model.variances).max()))

    def _off_components(self, A: Array) -> Array:
        return np.asarray(A - self.model.V @ (self.model.V.T @ A))
