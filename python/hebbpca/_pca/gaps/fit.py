"""missing="model": from the mean-filled fit to the most likely model of the observed entries."""

import math
from bisect import bisect_left
from dataclasses import replace
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame, Precision
from hebbpca._pca.gaps.descent import MEMORY, descend
from hebbpca._pca.gaps.gaussian import noise_floor
from hebbpca._pca.gaps.likelihood import Point, Problem, pack
from hebbpca._pca.options import Options
from hebbpca._pca.solving import solve
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows

_SEARCH_TOL = 1e-4  # of the fits that only tell what share of the variance they explain
_PATIENCE = 60  # iterations that improve nothing, after which rounding has the last word

_START_TOL, _START_ITERATIONS = (
    1e-2,
    200,
)  # the mean-filled fit is further than that from the answer


class GapSolver(Enum):
    em = "em"


class ModelFit:
    """One call of `fit`. `seen` is of the mean-filled rows, and variances are in its frame."""

    def __init__(
        self,
        rows: Rows,
        n_rows: int,
        seen: Standardization,
        center: bool,
        options: Options,
        n_threads: int,
    ) -> None:
        self.rows, self.n_rows, self.seen = rows, n_rows, seen
        self.options, self.n_threads = options, n_threads
        self.why_not: str | None = None  # what to tell the user, if the fit stops short
        filled, observed = seen.decoding, seen.chosen(seen.observed)
        decoding = Decoding(filled.columns, True, lowest=filled.lowest, highest=filled.highest)
        frame = Frame(seen.frame.centre, seen.frame.gain, 0, decoding)
        floor = noise_floor(seen.chosen(seen.diagonal) / observed)
        self.problem = Problem(rows, frame, seen.weight, observed, center, floor)
        self.n = len(observed)
        self.passes = 0
        self.records: list[tuple[int, int, Array, Array]] = []  # as in `history_`

    def run(self, request: _core.Request) -> tuple[Standardization, Any]:
        """The rows' standardization under the model, and a report like the solvers'."""
        self.request = request
        # NumPy's threads would spin after each small product, on the cores that read the rows.
        with _thread_pools().limit(limits=1, user_api="blas"):
            count = self._count_for_share() if self.request.share else self.request.count
            if self.n == 1 or count == 0:
                return self._noise_alone(count)
            point = self._fit(count, self.request.tol)
        return self._result(point, count)

    def _count_for_share(self) -> int:
        """The fewest components whose own model explains the share."""

        def explains_enough(count: int) -> bool:
            if count >= self.request.count:
                return True
            point = self._fit(count, max(self.request.tol, _SEARCH_TOL))
            explained = point.model.variances.sum()
            return bool(
                explained >= self.request.share * (explained + (self.n - count) * point.model.noise)
            )

        enough = 1
        while not explains_enough(enough):
            enough *= 2
        return bisect_left(range(enough), True, lo=enough // 2 + 1, key=explains_enough)

    def _fit(self, count: int, tol: float) -> Point:
        # n − 1 components and the noise already make any covariance.
        k = min(count, self.n - 1)
        require_memory(
            8.0 * (2 * MEMORY + 16) * self.n * k,
            "The model's workspace",
            "Ask for fewer components.",
        )
        request, self.records = self.request, []
        least_miss, least_loss, last_gain = math.inf, math.inf, 0
        for iteration, point in enumerate(descend(self.problem, self._start(k), tol), 1):
            self.passes += 1
            self.records.append((iteration, self.passes, *_spectrum(point, count)))
            if request.progress is not None:
                request.progress(iteration, point.miss)
            if point.miss < least_miss or point.loss < least_loss - 1e-11 * self.n:
                least_miss, least_loss, last_gain = (
                    min(point.miss, least_miss),
                    min(point.loss, least_loss),
                    iteration,
                )
            is_over = _meets(point, tol) or iteration - last_gain >= _PATIENCE
            if iteration >= request.max_iter or (is_over and not request.fixed_iterations):
                break
        if point.precision != Precision.float64:  # residuals are reported from float64 alone
            self.passes += 1
            return Point(self.problem, point.parameters, Precision.float64)
        return point

    def _start(self, k: int) -> Array:
        rough = self.options.request(self.n_rows, self.seen, self.rows.dtype)
        rough.count, rough.share, rough.fixed_iterations = k, 0, False
        rough.tol, rough.max_iter = _START_TOL, _START_ITERATIONS
        report = solve(self.rows, self.seen, self.options, rough, self.n_threads)
        freedom = self.seen.degrees_of_freedom
        self.passes += report["passes"]
        V, variances = report["vectors"], report["values"] / freedom
        noise = max(
            (self.seen.trace / freedom - variances.sum()) / (self.n - k), self.problem.noise_floor
        )
        # Mean filling shrinks a component by the share of it that is observed.
        observed_shares = self.problem.observed / self.problem.weight @ V**2
        lengths = np.sqrt(np.maximum(variances - noise, 0.01 * noise)) / observed_shares
        return pack(V * lengths, np.zeros(self.n), math.log(noise))

    def _result(self, point: Point, count: int) -> tuple[Standardization, dict[str, Any]]:
        noise = 0 if point.has_no_noise else point.model.noise
        V, (variances, residuals) = point.model.V, _spectrum(point, count)
        if count == self.n:
            V = np.column_stack([V, np.linalg.qr(V, mode="complete")[0][:, -1]])
        column_variances = V**2 @ (variances - noise) + noise
        V = V * np.sign(V[np.abs(V).argmax(axis=0), np.arange(count)])

        if not _meets(point, self.request.tol):
            self.why_not = self._explain_miss(point)
        report = self._report(V, variances, residuals, noise)
        return self._standardization(point.mean, column_variances), report

    def _explain_miss(self, point: Point) -> str:
        worst, iterations = max(point.misses, key=point.misses.__getitem__), len(self.records)
        is_stuck = iterations < self.request.max_iter
        remedy = "Raise tol, since it has stopped gaining" if is_stuck else "Raise max_iter or tol"
        return (
            f"missing='model' did not reach tol={self.request.tol:g} in {iterations} iterations: "
            f"{worst} has a residual of {point.miss:.2g}. {remedy}; or ask for fewer components, "
            "which the observed entries fix more firmly."
        )

    def _noise_alone(self, count: int) -> tuple[Standardization, dict[str, Any]]:
        """With one column or no components, the most likely variance is the observed entries'."""
        seen, observed = self.seen, self.problem.observed
        fills = seen.chosen((seen.fill - seen.centre) * seen.gain)
        scatter = seen.trace - np.square(fills) @ (seen.weight - observed)
        noise = float(scatter / max(observed.sum() - self.n, 1))
        variances, residuals = np.full(count, noise), np.zeros(count)
        self.records = [(1, self.passes, variances, residuals)]
        report = self._report(np.ones((self.n, count)), variances, residuals, noise)
        return self._standardization(np.zeros(self.n), np.full(self.n, noise)), report

    def _standardization(self, mean: Array, column_variances: Array) -> Standardization:
        seen = self.seen
        move, variances = seen.widened(np.column_stack([mean, column_variances])).T
        move = move / seen.gain
        return replace(
            seen,
            mean=seen.mean + move,
            centre=seen.centre + move,
            diagonal=variances * seen.degrees_of_freedom,
        )

    def _report(self, V: Array, variances: Array, residuals: Array, noise: float) -> dict[str, Any]:
        iterations, passes, all_variances, all_residuals = map(
            np.array, zip(*self.records, strict=True)
        )
        freedom = self.seen.degrees_of_freedom
        return {
            "solver": GapSolver.em,
            "vectors": V,
            "values": variances * freedom,
            "residuals": residuals,
            "unexplained": noise * (self.n - len(variances)) * freedom,
            "converged": self.why_not is None,
            "iterations": len(iterations),
            "passes": self.passes,
            "history": (iterations, passes, all_variances * freedom, all_residuals),
        }


def _spectrum(point: Point, count: int) -> tuple[Array, Array]:
    """The variances and their residuals. Of n components, the last is the noise."""
    variances = np.where(point.is_null, 0, point.model.variances)
    noise = 0 if point.has_no_noise else point.model.noise
    return np.append(variances, noise)[:count], np.append(point.residuals, point.miss)[:count]


def _meets(point: Point, tol: float) -> bool:
    return point.miss <= tol and point.precision == Precision.float64


@cache  # finding the libraries takes longer than a small fit
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
