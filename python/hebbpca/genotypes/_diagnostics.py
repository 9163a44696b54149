"""Results that rest on too little: a few people, one stretch of a chromosome, or a few calls."""

from itertools import pairwise

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.genotypes._chromosomes import UNPLACED, for_each_run
from hebbpca.genotypes._dataset import Variants

# A person stands out with this many times the average share, which is 4 standard deviations.
# So a group can do so only if it is under a sixteenth of the people.
_OUTSTANDING_PERSON = 16
_FEW_PEOPLE = 12  # a large family
_SHARE_OF_FEW_PEOPLE = 1 / 2

# A stretch is the run of variants whose squared weights most exceed this many times the average.
_OUTSTANDING_VARIANT = 5
_SHORTEST_STRETCH = 5  # variants
_LEAST_EXCESS = 40  # in average weights; independent variants reach it about once in 10⁹
# In unpruned Europeans the inversion at 17q21 carries 29% of a component, and others under 10%.
_SHARE_OF_A_STRETCH = 1 / 5

_FEW_CALLS_PER_COMPONENT = 10  # the usual least for a regression


def warn_of_few_people(vectors: Array, ids: Array) -> None:
    """`vectors` has a column of length 1 for each component."""
    findings = []
    for number, vector in enumerate(vectors.T, 1):
        shares = vector**2
        few = np.flatnonzero(shares * len(ids) > _OUTSTANDING_PERSON)
        if len(few) <= _FEW_PEOPLE and (share := shares[few].sum()) > _SHARE_OF_FEW_PEOPLE:
            names = ", ".join(ids[few[np.argsort(-shares[few])]])
            findings.append(f"{share:.0%} of component {number} rests on {names}")
    if findings:
        warn(
            f"Some components rest on a few people: {'; '.join(findings)}. They may be duplicates, "
            "relatives or outliers. Leave them out with people=, as plink2 --king-cutoff lists "
            "them, and project them."
        )


def warn_of_one_stretch(components: Array, variants: Variants) -> None:
    """`components` has a row of length 1 for each component."""
    if variants.chromosomes is None or variants.positions is None:
        return
    numbers: dict[str, int] = {}
    codes = for_each_run(lambda name: numbers.setdefault(name, len(numbers)), variants.chromosomes)
    order = np.argsort(codes * (variants.positions.max() + 1) + variants.positions, kind="stable")
    order = order[(variants.positions[order] > 0) & (codes[order] != numbers.get(UNPLACED, -1))]
    if len(order) == 0:
        return
    n_variants, findings = components.shape[1], []
    edges = [*np.flatnonzero(np.diff(codes[order], prepend=-1)), len(order)]  # of the chromosomes
    # A stretch with a share s is at most s/5 of the variants, so one of 200 blocks holds over 2%.
    blocks = np.arange(0, len(order), 1 + n_variants // 200)
    for number, weights in enumerate(components, 1):
        shares = weights.take(order) ** 2
        if np.add.reduceat(shares, blocks).max() < 0.02:
            continue
        for start, end in pairwise(edges):
            if (run := _stretch(shares[start:end], n_variants)) is not None:
                stretch = order[start:end][run]
                first, last = variants.positions[stretch[[0, -1]]]
                findings.append(
                    f"{shares[start:end][run].sum():.0%} of component {number} rests on "
                    f"{len(stretch)} variants at {variants.chromosomes[stretch[0]]}:{first:.0f}-"
                    f"{last:.0f}"
                )
    if findings:
        warn(
            f"Some components rest on one stretch of a chromosome: {'; '.join(findings)}. They "
            "show linkage, as in an inversion. Leave the stretch out with variants=, or prune "
            "with plink2 --indep-pairwise."
        )


def warn_of_few_calls(coverage: Array, ids: Array, shape: tuple[int, ...]) -> None:
    """`coverage` is each person's share of the calls, for components × variants of this shape."""
    n_components, n_variants = shape
    few = ids[coverage < min(0.1, _FEW_CALLS_PER_COMPONENT * n_components / n_variants)]
    if len(few):
        warn(
            f"{len(few)} people have too few calls to fix {n_components} scores, such as "
            f"{few[:3].tolist()}. Their scores are mostly noise, or 0 if they have no calls."
        )


def warn_of_outlying_people(projected: Array, ids: Array, fitted: Array) -> None:
    """By Hotelling's T². Both matrices are in the units of the eigenvectors, which `fitted` are."""
    n_people, k = fitted.shape
    t2, fitted_t2 = (n_people * (vectors**2).sum(axis=1) for vectors in (projected, fitted))
    by_chance = 2 * k + 50  # χ² on k degrees of freedom passes this less than once in 10⁹
    if len(far := ids[t2 > max(2 * fitted_t2.max(), by_chance)]):
        warn(
            f"{len(far)} projected people lie far beyond all the fitted ones, such as "
            f"{far[:3].tolist()}. They may have another ancestry, or few calls. Or they are close "
            "relatives of fitted people who are not in X, and shrinkage was corrected too much."
        )


def _stretch(shares: Array, n_variants: int) -> slice | None:
    """The run of one chromosome's variants with the largest excess, if it is worth a warning."""
    if shares.sum() <= _SHARE_OF_A_STRETCH:
        return None
    totals = np.append(0, np.cumsum(shares * n_variants - _OUTSTANDING_VARIANT))
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: end + 1].argmin())
    is_clear = totals[end] - totals[start] > _LEAST_EXCESS and end - start >= _SHORTEST_STRETCH
    return slice(start, end) if is_clear and shares[start:end].sum() > _SHARE_OF_A_STRETCH else None
