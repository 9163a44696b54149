"""missing="model": probabilistic PCA of rank k where that fits, and else a richer model."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hebbpca._common.threads import one_blas_thread
from hebbpca._common.types import Array
from hebbpca._pca.gaps.expected import ExpectedScatter
from hebbpca._pca.gaps.factor_analysis import FactorAnalysis
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.misfit import Verdict, judge
from hebbpca._pca.gaps.outcome import Outcome
from hebbpca._pca.gaps.problem import Problem
from hebbpca._pca.gaps.sample import Sample
from hebbpca._pca.gaps.search import Search
from hebbpca._pca.gaps.start import Start
from hebbpca._pca.gaps.trial import Trial
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows

_SEARCH_TOL = 1e-4  # of the fits that only tell what share of the variance they explain
_TRIAL_TOL = 0.01  # of the components that a model is only judged by
_ALWAYS_JUDGED = 10  # components

# A model that misfits is often slow too, so it is judged at these iterations as well as at the end.
_EARLY_TRIALS = (30, 120, 480)

# A model of any covariance has no maximum if its residual is still above this at an early trial.
_DIVERGING = 1e-3


@dataclass
class ModelFit:
    """One call of `fit`. `seen` is of the mean-filled rows, and variances are in its frame."""

    rows: Rows
    n_rows: int
    seen: Standardization
    center: bool
    options: Options
    n_threads: int
    _has_given_up: bool = False  # on the last model of rank k, before its final trial

    def run(self) -> Outcome:
        # NumPy's threads would spin after each small product, on the cores that read the rows.
        with one_blas_thread():
            options, problem = self.options, self._problem
            if problem.n_columns == 1:
                count = 1 if options.share else options.count
                return Outcome.of_one_column(self.seen, problem, count, self._search)
            if options.gap_rank and (options.share or options.gap_rank != options.count):
                return self._by_richer_model(options.count)
            count = self._count_for_share() if options.share else options.count
            # With a component for each row, the model fits any values at all.
            if self._may_change and count == self.n_rows:
                return self._by_richer_model(count)
            return self._by_rank_k(count)

    def _by_rank_k(self, count: int) -> Outcome:
        point = self._fit(count, self.options.tol)
        if self.options.fixed_iterations:
            return Outcome.of(self.seen, point, count, self._search, None)
        if self._can_be_richer and point.is_lost_in_rounding:
            return self._by_richer_model(count)
        # A fit that max_iter cut short says nothing of its model, and has a warning of its own.
        is_cut_short = self._search.has_run_out and self.options.max_iter < _EARLY_TRIALS[0]
        verdict = Verdict(False, None) if is_cut_short else self._judge_rank_k(point)
        if self._may_change and (self._has_given_up or verdict.is_doubtful):
            return self._by_richer_model(count)
        return Outcome.of(self.seen, point, count, self._search, verdict.misfit)

    def _by_richer_model(self, count: int) -> Outcome:
        """The leading eigenpairs of its expected covariance, by the solvers of any other fit."""
        options, richer = self.options, FactorAnalysis(self.rows, self.seen, self._search)
        wanted = Options(options.count, options.share, tol=options.tol, seed=options.seed)

        def misfits(point: Point) -> bool:
            rough = replace(wanted, count=count, share=0, tol=_TRIAL_TOL)
            return self._solve_expected(point, rough)[2].is_doubtful

        if options.gap_rank:
            point = richer.of_rank(options.gap_rank)
        else:
            wants_all = count >= min(self.n_rows, self._problem.n_columns)
            point = richer.of_chosen_rank(1 if wants_all else count, 2 * count + 10, misfits)
        scatter, report, verdict = self._solve_expected(point, wanted)
        return Outcome.of_richer(scatter, report, self._search, verdict.misfit)

    def _solve_expected(
        self, point: Point, options: Options
    ) -> tuple[ExpectedScatter, Report, Verdict]:
        scatter = ExpectedScatter.of(
            point, self.seen, self.n_rows, self.n_threads, center=self.center
        )
        report = scatter.solve(options)
        self._search.passes += report.passes
        # The last of many components rest on a few rows each, which a trial cannot judge.
        most = min(point.rank + 1, max(point.problem.n_columns // 2, _ALWAYS_JUDGED))
        leading = report.vectors[:, report.values > 0][:, :most]
        W, sample = scatter.in_model_frame(leading), self._sample_of(point.problem)
        return scatter, report, self._judge(point, W, sample, scatter.factors)

    @cached_property
    def _search(self) -> Search:
        return Search(self.n_rows, self.options, self.n_threads)

    @cached_property
    def _problem(self) -> Problem:
        return Problem.of(self.rows, self.seen, center=self.center)

    @cached_property
    def _sample(self) -> Sample:
        return self._sample_of(self._problem)

    @property
    def _can_be_richer(self) -> bool:
        return int(np.count_nonzero(~self.seen.is_constant)) > 1

    @property
    def _may_change(self) -> bool:
        """Whether the model is ours to choose."""
        return self._can_be_richer and not (self.options.gap_rank or self.options.fixed_iterations)

    def _count_for_share(self) -> int:
        """The fewest components whose own model explains the share."""
        options, n = self.options, self._problem.n_columns

        def explains_enough(count: int) -> bool:
            if count >= min(options.count, n):
                return True
            model = self._fit(count, max(options.tol, _SEARCH_TOL)).model
            total = model.signal.sum() + n * model.noise
            return bool(model.variances.sum() >= options.share * total)

        enough = 1
        while not explains_enough(enough):
            enough *= 2
        return bisect_left(range(enough), True, lo=enough // 2 + 1, key=explains_enough)

    def _fit(self, count: int, tol: float) -> Point:
        problem, search = self._problem, self._search
        rank = min(count, problem.n_columns - 1)  # these and the noise already make any covariance
        higher = min(2 * rank + 2, problem.n_columns - 1, self.n_rows - 1)
        self._has_given_up = False
        if higher <= rank or not self._sample.has_unconnected_columns:
            return search.fit(problem, search.start(problem, rank), tol, self._gives_up)

        # Two groups of columns that few rows connect can settle on components of opposite signs,
        # which is a local maximum. Spare components let the descent move past it.
        with_spares = search.fit_roughly(problem, search.start(problem, higher))
        point = search.fit(problem, Start.from_higher_rank(with_spares, rank), tol, self._gives_up)
        # If the rank is too low, such groups share a component, and no trial can see that.
        self._has_given_up |= with_spares.information_criterion < point.information_criterion
        return point

    def _gives_up(self, iteration: int, point: Point) -> bool:
        if self._may_change and iteration in _EARLY_TRIALS:
            diverges = point.rank == self._problem.n_columns - 1 and point.miss > _DIVERGING
            self._has_given_up = (
                diverges or point.is_lost_in_rounding or self._judge_rank_k(point).is_doubtful
            )
        return self._has_given_up

    def _judge_rank_k(self, point: Point) -> Verdict:
        V = np.ascontiguousarray(point.model.V[:, ~point.is_null])
        return self._judge(point, V, self._sample, np.ones(len(V)))

    def _judge(self, point: Point, W: Array, sample: Sample, units: Array) -> Verdict:
        if not (W.size and sample.values.size):
            return Verdict(False, None)
        return judge(point, Trial.of(point, W, units, sample, self.n_threads), units)

    def _sample_of(self, problem: Problem) -> Sample:
        self._search.passes += 1
        return Sample.of(problem, self.n_rows)
