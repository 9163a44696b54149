"""Matches that the names allow, but that new people's allele frequencies speak against.

Populations differ, but their frequencies rise together, with a slope near 1. Those of unrelated
variants have a slope of 0, and those of the other allele −1.
"""

from functools import cache

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.genotypes._alleles import is_strand_ambiguous
from hebbpca.genotypes._dataset import Variants

_FEWEST_VARIANTS = 20  # for a slope's standard error to mean something
_STANDARD_ERRORS = 4  # which chance passes once in 30,000


def warn_if_unrelated(fitted: Array, new: Array, n_fitted_people: int) -> None:
    """Each array has a frequency for each variant. NaN is that of a variant with no calls."""
    fitted, new = fitted[np.isfinite(new)], new[np.isfinite(new)]
    if len(new) < _FEWEST_VARIANTS:
        return
    # Where all variants are about equally common, as in a cross of two lines, there is no slope.
    sampling_variance = (fitted * (1 - fitted)).mean() / (2 * n_fitted_people)
    if fitted.var() < max(10 * sampling_variance, 0.1**2):
        return
    slope, error = _slope(fitted - fitted.mean(), new - new.mean())
    if slope + _STANDARD_ERRORS * error < 1 / 3:
        warn(
            f"The allele frequencies in X do not follow the model's: the slope is {slope:.2f}, "
            "where it should be near 1. The scores are wrong if X has its variants in another "
            "order, has IDs that only number its rows, or counts the other allele."
        )


def on_doubtful_strand(variants: Variants, fitted: Array, new: Array) -> Array:
    """A mask of the A/T and C/G variants, if over 5% of them seem to be on the other strand.

    Such a variant has 1 − f for f, so a share p of them lowers their slope about ½ by 2p.
    """
    none = np.zeros(len(new), bool)
    if variants.counted_alleles is None or variants.other_alleles is None:
        return none
    pairs = zip(variants.counted_alleles, variants.other_alleles, strict=True)
    is_ambiguous = np.fromiter(map(cache(is_strand_ambiguous), pairs), bool)
    is_informative = np.isfinite(new) & (fitted != 0.5)
    groups = [group & is_informative for group in (is_ambiguous, ~is_ambiguous)]
    if min(group.sum() for group in groups) < _FEWEST_VARIANTS:
        return none
    (slope, error), (usual, usual_error) = (_slope(fitted[g] - 0.5, new[g] - 0.5) for g in groups)
    if usual - slope < max(0.1, _STANDARD_ERRORS * np.hypot(error, usual_error)):
        return none
    warn(
        f"By their frequencies, about {min((usual - slope) / 2, 1):.0%} of the "
        f"{is_ambiguous.sum()} A/T and C/G variants are on the other strand in X. Their alleles "
        "cannot tell which, so the scores come from the other variants."
    )
    return is_ambiguous


def _slope(x: Array, y: Array) -> tuple[float, float]:
    """Of the least-squares line through 0, with its standard error under unequal variances."""
    size = (x * x).sum()
    slope = (x * y).sum() / size
    return slope, np.sqrt(((x * (y - slope * x)) ** 2).sum()) / size
