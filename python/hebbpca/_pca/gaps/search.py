"""The most likely model of one rank: where its descent starts, and when it stops."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca._core import Precision, Solver
from hebbpca._pca.gaps.descent import MEMORY, descend
from hebbpca._pca.gaps.expected import ExpectedScatter
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.problem import Problem
from hebbpca._pca.gaps.start import RUNNERS_UP, Start
from hebbpca._pca.options import Options
from hebbpca._pca.solving_rows import solve_rows

_PATIENCE = 60  # iterations that improve nothing, which show that only rounding is left

# The mean-filled fit is about this far from the answer, so solving it better gains nothing.
_START_TOL, _START_ITERATIONS = 0.1, 200

# Of a model that is fitted only to start another, or to be compared with others
_ROUGH_TOL, _ROUGH_ITERATIONS = 0.01, 60


@dataclass
class Search:
    """Fits models for one call of `fit`, and counts the work."""

    n_rows: int
    options: Options
    n_threads: int
    passes: int = 0
    # For each iteration of the last descent: the passes so far, the variances and their residuals
    records: list[tuple[int, Array, Array]] = field(default_factory=list)

    def start(self, problem: Problem, rank: int) -> Start:
        """From a rough fit of the mean-filled rows."""
        seen, rough = problem.seen, self._rough_options(problem, rank)
        options = self.options
        if rank == options.count or options.share:  # the user's solver is for the user's count
            finds_one = options.solver in (Solver.hebb, Solver.oja)
            rough = replace(
                rough,
                count=rank if finds_one else rough.count,
                solver=options.solver,
                step=options.step,
                rate=options.rate,
                init=options.init,
            )
        report = solve_rows(problem.rows, self.n_rows, seen, rough, self.n_threads)
        self.passes += report.passes
        values = report.values / seen.degrees_of_freedom
        diagonal = seen.chosen(seen.diagonal) / seen.degrees_of_freedom
        return Start.of(problem, rank, report.vectors, values, diagonal)

    def start_from_model(self, problem: Problem, rank: int, point: Point) -> Start:
        """From the expected covariance of another model of the same columns, as EM would."""
        scatter = ExpectedScatter.of(point, problem.seen, self.n_rows, self.n_threads, center=True)
        report, freedom = scatter.solve(self._rough_options(problem, rank)), problem.weight - 1
        self.passes += report.passes
        mean = problem.seen.chosen((point.centre - problem.seen.centre) * problem.seen.gain)
        return Start.from_eigenpairs(
            problem,
            rank,
            report.vectors,
            report.values / freedom,
            report.unexplained / freedom,
            mean,
        )

    def fit_roughly(self, problem: Problem, start: Start) -> Point:
        for iteration, point in enumerate(self._descend(problem, start, 0), 1):
            if point.miss <= _ROUGH_TOL or iteration >= _ROUGH_ITERATIONS:
                break
        return point

    def fit(
        self,
        problem: Problem,
        start: Start,
        tol: float,
        gives_up: Callable[[int, Point], bool] = lambda iteration, point: False,
    ) -> Point:
        options, self.records = self.options, []
        least_miss, least_loss, last_gain = math.inf, math.inf, 0
        for iteration, point in enumerate(self._descend(problem, start, tol), 1):
            self.records.append((self.passes, *point.spectrum()))
            if point.miss < least_miss or point.loss < least_loss - 1e-11 * problem.n_columns:
                least_miss, least_loss = min(point.miss, least_miss), min(point.loss, least_loss)
                last_gain = iteration
            is_over = point.meets(tol) or iteration - last_gain >= _PATIENCE
            if iteration >= options.max_iter or (is_over and not options.fixed_iterations):
                break
            if gives_up(iteration, point):
                return point
        if point.precision != Precision.float64:  # residuals are reported from float64 alone
            self.passes += 1
            return Point(problem, point.parameters, Precision.float64)
        return point

    @property
    def has_run_out(self) -> bool:
        """Whether the last descent took all of max_iter."""
        return len(self.records) >= self.options.max_iter

    def explain_miss(self, point: Point) -> str | None:
        """What to tell the user, if the last descent stopped short at this point."""
        if point.meets(self.options.tol):
            return None
        worst, iterations = max(point.misses, key=point.misses.__getitem__), len(self.records)
        remedy = (
            "Raise max_iter or tol"
            if self.has_run_out
            else "Raise tol, since it has stopped gaining"
        )
        return (
            f"missing='model' did not reach tol={self.options.tol:g} in {iterations} iterations: "
            f"{worst} has a residual of {point.miss:.2g}. {remedy}; or ask for fewer components, "
            "which the observed entries fix more firmly."
        )

    def _rough_options(self, problem: Problem, rank: int) -> Options:
        n = problem.n_columns
        n_bytes = 8.0 * n * rank * (2 * MEMORY + 16)  # the secants, and a step's own arrays
        require_memory(n_bytes, "The model's workspace", "Ask for fewer components.")
        count = min(rank + RUNNERS_UP, n, self.n_rows)
        return Options(count, tol=_START_TOL, max_iter=_START_ITERATIONS, seed=self.options.seed)

    def _descend(self, problem: Problem, start: Start, tol: float) -> Iterator[Point]:
        for iteration, point in enumerate(descend(problem, start, tol), 1):
            self.passes += 1
            if self.options.progress is not None:
                self.options.progress(iteration, point.miss)
            yield point
