"""missing="model": from the mean-filled fit to the most likely model of the observed entries."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property

from hebbpca._common.memory import require_memory
from hebbpca._common.threads import one_blas_thread
from hebbpca._core import Precision, Solver
from hebbpca._pca.gaps.descent import MEMORY, descend
from hebbpca._pca.gaps.likelihood import Point, Problem
from hebbpca._pca.gaps.outcome import Log, Outcome
from hebbpca._pca.gaps.start import RUNNERS_UP, Start
from hebbpca._pca.options import Options
from hebbpca._pca.solving_rows import solve_rows
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows

_SEARCH_TOL = 1e-4  # of the fits that only tell what share of the variance they explain
_PATIENCE = 60  # iterations that improve nothing, after which rounding has the last word

# The mean-filled fit is about this far from the answer, so solving it better gains nothing.
_START_TOL, _START_ITERATIONS = 0.1, 200


@dataclass
class ModelFit:
    """One call of `fit`. `seen` is of the mean-filled rows, and variances are in its frame."""

    rows: Rows
    n_rows: int
    seen: Standardization
    center: bool
    options: Options
    n_threads: int
    log: Log = field(default_factory=Log)

    def run(self) -> Outcome:
        # NumPy's threads would spin after each small product, on the cores that read the rows.
        with one_blas_thread():
            count = self._count_for_share() if self.options.share else self.options.count
            if self._n == 1:
                return Outcome.of_one_column(self.seen, self.log)
            point = self._fit(count, self.options.tol)
        return Outcome.of(self.seen, point, count, self.log, self._explain_miss(point))

    @cached_property
    def _problem(self) -> Problem:
        return Problem.of(self.rows, self.seen, center=self.center)

    @property
    def _n(self) -> int:
        return len(self._problem.observed)

    def _count_for_share(self) -> int:
        """The fewest components whose own model explains the share."""

        def explains_enough(count: int) -> bool:
            if count >= self.options.count:
                return True
            model = self._fit(count, max(self.options.tol, _SEARCH_TOL)).model
            total = model.signal.sum() + self._n * model.noise
            return bool(model.variances.sum() >= self.options.share * total)

        enough = 1
        while not explains_enough(enough):
            enough *= 2
        return bisect_left(range(enough), True, lo=enough // 2 + 1, key=explains_enough)

    def _fit(self, count: int, tol: float) -> Point:
        k = min(count, self._n - 1)  # these and the noise already make any covariance
        n_bytes = 8.0 * self._n * k * (2 * MEMORY + 16)  # the secants, and a step's own arrays
        require_memory(n_bytes, "The model's workspace", "Ask for fewer components.")
        options, self.log.records = self.options, []
        least_miss, least_loss, last_gain = math.inf, math.inf, 0
        for iteration, point in enumerate(descend(self._problem, self._start(k), tol), 1):
            self.log.passes += 1
            self.log.add(*point.spectrum(count))
            if options.progress is not None:
                options.progress(iteration, point.miss)
            if point.miss < least_miss or point.loss < least_loss - 1e-11 * self._n:
                least_miss, least_loss = min(point.miss, least_miss), min(point.loss, least_loss)
                last_gain = iteration
            is_over = point.meets(tol) or iteration - last_gain >= _PATIENCE
            if iteration >= options.max_iter or (is_over and not options.fixed_iterations):
                break
        if point.precision != Precision.float64:  # residuals are reported from float64 alone
            self.log.passes += 1
            return Point(self._problem, point.parameters, Precision.float64)
        return point

    def _start(self, k: int) -> Start:
        seen = self.seen
        finds_one = self.options.solver in (Solver.hebb, Solver.oja)
        rough = replace(
            self.options,
            count=k if finds_one else min(k + RUNNERS_UP, self._n, self.n_rows),
            share=0,
            tol=_START_TOL,
            max_iter=_START_ITERATIONS,
            fixed_iterations=False,
            progress=None,
        )
        report = solve_rows(self.rows, self.n_rows, seen, rough, self.n_threads)
        self.log.passes += report.passes
        values = report.values / seen.degrees_of_freedom
        diagonal = seen.chosen(seen.diagonal) / seen.degrees_of_freedom
        return Start.of(self._problem, k, report.vectors, values, diagonal)

    def _explain_miss(self, point: Point) -> str | None:
        if point.meets(self.options.tol):
            return None
        worst, iterations = max(point.misses, key=point.misses.__getitem__), len(self.log.records)
        is_stuck = iterations < self.options.max_iter
        remedy = "Raise tol, since it has stopped gaining" if is_stuck else "Raise max_iter or tol"
        return (
            f"missing='model' did not reach tol={self.options.tol:g} in {iterations} iterations: "
            f"{worst} has a residual of {point.miss:.2g}. {remedy}; or ask for fewer components, "
            "which the observed entries fix more firmly."
        )
