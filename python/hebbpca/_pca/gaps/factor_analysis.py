"""The model for data that probabilistic PCA of rank k misfits: factor analysis of a higher rank.

Factor analysis gives each column a noise of its own. Jöreskog's (1969) image factor analysis takes
that to be proportional to the error of predicting the column from the others. It is then
probabilistic PCA of the columns divided by those errors, so the same descent fits it, and no
column's units matter. The rank is raised in steps, and each model gives the errors for the next.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Decoding, Moments
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.problem import Problem
from hebbpca._pca.gaps.search import Search
from hebbpca._pca.gaps.start import Start
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows

# A column's error is trusted against the common one as its values outnumber this many.
_TRUSTED_VALUES = 5

# At the final rank the errors are measured again, until their changes agree within this factor.
_SETTLED_CHANGE, _MOST_RESCALINGS = 4, 8

_FAR_OUT = 6  # deviations from the mean


@dataclass(frozen=True)
class FactorAnalysis:
    """Errors are variances in the input's units, with an entry for each stored column."""

    rows: Rows
    seen: Standardization  # the user's, of the mean-filled rows
    search: Search

    def of_rank(self, rank: int) -> Point:
        return self._finished(self.roughly(rank))

    def roughly(self, rank: int) -> Point:
        rank = min(rank, self._highest_rank)
        return next(point for point in self._rising(rank) if point.rank == rank)

    def of_chosen_rank(self, least: int, enough: int, misfits: Callable[[Point], bool]) -> Point:
        """Raises the rank while Akaike's criterion gains: past `enough` only while it misfits."""
        chosen = None
        for point in self._rising(enough):
            if chosen is not None and point.information_criterion >= chosen.information_criterion:
                break
            if point.rank >= min(least, self._highest_rank):
                chosen = point
            if enough <= point.rank < self._highest_rank and not misfits(point):
                break
        assert chosen is not None
        return self._finished(chosen)

    @property
    def _highest_rank(self) -> int:
        return min(int(np.count_nonzero(~self.seen.is_constant)), self.search.n_rows) - 1

    def _rising(self, through: int) -> Iterator[Point]:
        """Rough fits of ranks that about double, with `through` among them."""
        ranks = _doublings(min(through, self._highest_rank), self._highest_rank)
        rank = next(ranks)
        problem = self._problem(self._variances, rank)
        point = self.search.fit_roughly(problem, self.search.start(problem, rank))
        yield point
        for rank in ranks:
            point = self.search.fit_roughly(*self._after(point, rank))
            yield point

    def _finished(self, point: Point) -> Point:
        search = self.search
        for _ in range(_MOST_RESCALINGS):
            own = point.problem.seen
            changes = own.chosen(self._errors(point) / own.scale**2)
            if changes.max() < _SETTLED_CHANGE * changes.min():
                break
            point = search.fit_roughly(*self._after(point, point.rank))
        return search.fit(*self._after(point, point.rank), search.options.tol)

    def _after(self, point: Point, rank: int) -> tuple[Problem, Start]:
        problem = self._problem(self._errors(point), rank)
        return problem, self.search.start_from_model(problem, rank, point)

    def _problem(self, errors: Array, rank: int) -> Problem:
        own = Standardization.of(
            self._moments,
            self.seen.degrees_of_freedom,
            center=True,
            scale=np.sqrt(np.maximum(errors, self._least_errors)),
            is_constant=self.seen.is_constant,
        )
        own = replace(own, decoding=self._decoding).with_gaps_filled()
        # The prior keeps the covariance regular. On small tables this weight filled better than 2.
        return Problem.of(self.rows, own, center=True, prior_rows=2 + rank / 2)

    def _errors(self, point: Point) -> Array:
        """By generalized cross-validation: an entry is fitted by its row's code and its column's
        loadings, and each of those hides a share of its error."""
        problem, own, observed = point.problem, point.problem.seen, point.problem.observed
        kept = point.error_freedoms / observed * np.maximum(1 - (point.rank + 1) / observed, 0.1)
        errors = point.sums.error_squares / observed / kept**2
        trust = observed / (observed + _TRUSTED_VALUES)
        errors = np.minimum(
            errors**trust * point.model.noise ** (1 - trust), problem.column_variances
        )
        return np.asarray(np.maximum(own.widened(errors) / own.gain**2, self._least_errors))

    @cached_property
    def _decoding(self) -> Decoding:
        lowest, highest = self.seen.bounds or ((), ())
        return Decoding(has_gaps=True, lowest=lowest, highest=highest)

    @cached_property
    def _moments(self) -> Moments:
        return self._moments_under(self._decoding)

    @cached_property
    def _variances(self) -> Array:
        """With 1 for a constant column, which takes no part."""
        moments, varies = self._moments, ~self.seen.is_constant
        return np.divide(moments.scatter, moments.observed, out=np.ones(len(varies)), where=varies)

    @cached_property
    def _least_errors(self) -> Array:
        variances, varies = self._variances, ~self.seen.is_constant
        # A column that the others determine keeps half of float64's digits, unless that much error
        # would hide the smallest column.
        for_rounding = np.clip(variances[varies].min(), 1e-15 * variances, 1e-7 * variances)

        # Where a few rows hold most of a column's variance, as in a pixel that is rarely lit, the
        # loadings would fit those rows alone. This error leaves them about _FAR_OUT deviations out.
        mean, reach = self._moments.mean, _FAR_OUT * np.sqrt(variances)
        lowest, highest = self.seen.bounds or (-np.inf, np.inf)
        lowest, highest = np.maximum(mean - reach, lowest), np.minimum(mean + reach, highest)
        near = self._moments_under(Decoding(has_gaps=True, lowest=lowest, highest=highest)).scatter
        ratios = np.divide(self._moments.scatter, near, out=np.zeros(len(near)), where=near > 0)
        return np.asarray(np.maximum(for_rounding, variances * (ratios - 2)))

    def _moments_under(self, decoding: Decoding) -> Moments:
        self.search.passes += 1
        return self.rows.moments(decoding)


def _doublings(through: int, highest: int) -> Iterator[int]:
    yield from sorted({-(-through // 2**halvings) for halvings in range(through.bit_length())})
    while through < highest:
        through = min(2 * through, highest)
        yield through
