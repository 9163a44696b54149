"""Whether a model's fills can be trusted.

The likelihood sees only the observed entries, so a model that lacks some of their structure can be
the most likely one and still fill the gaps badly. These tests look at the fills themselves.

Past a test's first limit, a richer model is worth its cost. Past its second, the user is warned.
The limits were set on 20 real and made tables, under 8 patterns of gaps. Each test is the only one
to notice some misfit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.trial import Trial

_STANDARD_ERRORS = 3  # by which a measure must pass its limit
_LEAST_HIDDEN = 10  # entries, for a column to be judged by them


@dataclass(frozen=True)
class Misfit:
    fault: str  # "{}" stands for the column
    column: int | None = None  # as stored

    def message(self, names: Array | None) -> str:
        name = self.column if names is None or self.column is None else repr(names[self.column])
        return (
            f"missing='model' misfits X: {self.fault.format(name)}. Its fills and variances may be "
            "far off. Leave gap_rank=None, or try a higher one; drop the columns with the most "
            "gaps; or use missing='mean'."
        )


class Verdict(NamedTuple):
    is_doubtful: bool  # whether a richer model is likely to do much better
    misfit: Misfit | None  # what to warn of, if this model is kept


class _Sign(NamedTuple):
    size: float
    doubtful_past: float
    harmful_past: float = np.inf
    misfit: Misfit | None = None


def judge(point: Point, trial: Trial, units: Array) -> Verdict:
    """`units` take the model's columns to those in which the components are reported."""
    signs = [
        _inflated_fills(point),
        *_fills_against_means(point, trial, units),
        _moved_scores(trial),
        _unequal_noise(point, trial),
    ]
    harm = next((sign.misfit for sign in signs if sign.size > sign.harmful_past), None)
    return Verdict(any(sign.size > sign.doubtful_past for sign in signs), harm)


def _inflated_fills(point: Point) -> _Sign:
    """Expected values vary less than the values do, if the gaps fall at random.

    Gaps that depend on other columns can rightly have larger fills, so the second limit is high.
    """
    problem = point.problem
    squares = problem.squares + point.sums.fill_squares
    ratios = squares / (problem.weight * problem.column_variances)
    sizes = ratios * np.exp(-(_STANDARD_ERRORS + 1) * np.sqrt(2 / problem.observed))
    worst = int(sizes.argmax())
    fault = (
        f"the fills make the variance of column {{}} {ratios[worst]:.3g} times that of its values"
    )
    return _Sign(sizes[worst], 1.3, 8, Misfit(fault, problem.stored_column(worst)))


def _fills_against_means(point: Point, trial: Trial, units: Array) -> Iterator[_Sign]:
    """The fills' squared errors less the means', as a share of the variance."""
    problem, weights, hidden = point.problem, trial.weights, trial.is_hidden
    if not hidden.any():
        return
    # The model was fitted to the hidden entries too. This is Akaike's final prediction error.
    optimism = (1 + point.parameter_share) / max(1 - point.parameter_share, 0.1)
    excess = optimism * trial.fill_errors**2 - trial.mean_errors**2
    variances = problem.column_variances[trial.columns]

    sizes = _lower_bounds(excess, hidden * variances, weights)
    sizes[hidden.sum(axis=0) < _LEAST_HIDDEN] = 0
    worst = int(sizes.argmax())
    fault = "it fills hidden values of column {} worse than their mean does"
    yield _Sign(sizes[worst], 0.1, 0.5, Misfit(fault, problem.stored_column(trial.columns[worst])))

    in_units = units[trial.columns, None] ** 2
    size = _lower_bounds(excess @ in_units, hidden * variances @ in_units, weights, 1)[0]
    size *= hidden.any(axis=1).sum() >= _LEAST_HIDDEN
    yield _Sign(size, 0.05, 0.3, Misfit("it fills hidden values worse than the columns' means do"))


def _moved_scores(trial: Trial) -> _Sign:
    """Under a model that fits, hiding entries moves the scores by as much as it raises their
    uncertainty. This is what they move beyond that, as a share of their variance."""
    before, after = trial.before, trial.after
    variances = np.broadcast_to(before.variances, before.scores.shape)
    excess = (after.scores - before.scores) ** 2 - 1.2 * (after.doubts - before.doubts)
    return _Sign(_lower_bounds(trial.share * excess, variances, trial.weights, 1.5).max(), 0.05)


def _unequal_noise(point: Point, trial: Trial) -> _Sign:
    """How unequal the columns' noises are, times the share of a variance that rests on fills."""
    problem, freedoms = point.problem, point.error_freedoms
    if point.has_no_noise:
        return _Sign(0, np.inf)
    # Bartlett's statistic for each value, less a few times what chance gives
    noises = np.maximum(point.sums.error_squares / freedoms, np.finfo(float).tiny)
    shares = freedoms / freedoms.sum()
    inequality = np.log(shares @ noises) - shares @ np.log(noises)
    inequality -= _STANDARD_ERRORS * len(noises) / freedoms.sum()

    moves = trial.weights @ (trial.after.scores - trial.before.scores) ** 2 / trial.weights.sum()
    # Gaps can be too rare for the trial. The uncertainty of a lone one is σ²/(1 − leverage).
    doubts = (1 - problem.observed_shares) * point.noise * problem.observed / freedoms
    reliance = np.maximum(trial.share * moves, doubts @ trial.W**2) / trial.before.variances
    return _Sign(inequality * reliance.max(), 0.16)


def _lower_bounds(
    top: Array, bottom: Array, weights: Array, errors: float = _STANDARD_ERRORS
) -> Array:
    """For each column, Σw·top / Σw·bottom over the rows, less some standard errors."""
    totals = np.maximum(weights @ bottom, np.finfo(float).tiny)
    ratios = weights @ top / totals
    return np.asarray(
        ratios - errors * np.sqrt(weights**2 @ ((top - ratios * bottom) / totals) ** 2)
    )
