"""Where a model's variants are among those of new people."""

import warnings
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca.genotypes._dataset import Variants

# PLINK writes one of these for an allele that nobody in the file carries.
_UNKNOWN_ALLELES = ("0", ".")


class Matches(NamedTuple):
    """An entry for each variant that both have."""

    in_model: Array
    in_data: Array
    is_swapped: Array  # the data count the model's other allele


def match_by_place(places: Array, n_fitted: int, n_given: int) -> Matches:
    if n_given != n_fitted:
        raise ValueError(
            f"X has {n_given} variants, and the model was fitted to an input of {n_fitted}. "
            "Where either has no IDs, they must be the same variants in the same order."
        )
    return Matches(np.arange(len(places)), places, np.zeros(len(places), bool))


def match_by_id(model: Variants, data: Variants) -> Matches:
    """Variants match if their IDs do and their alleles can. Those that repeat pair up in order."""
    assert model.ids is not None
    assert data.ids is not None
    unpaired: dict[str, list[int]] = {}
    for index, name in enumerate(data.ids):
        unpaired.setdefault(name, []).append(index)

    pairs: list[tuple[int, int, bool]] = []
    absent: list[str] = []
    conflicting: list[str] = []
    theirs = _allele_pairs(data)
    for index, (name, ours) in enumerate(zip(model.ids, _allele_pairs(model), strict=True)):
        for candidate in (candidates := unpaired.get(name, [])):
            is_same = _agree(ours, theirs[candidate])
            if is_same or _agree(ours[::-1], theirs[candidate]):
                pairs.append((candidate, index, not is_same))
                candidates.remove(candidate)
                break
        else:
            (conflicting if candidates else absent).append(name)
    _report(len(model.ids), absent, conflicting)
    in_data, in_model, is_swapped = np.array(sorted(pairs)).T
    return Matches(in_model, in_data, is_swapped.astype(bool))


def _allele_pairs(variants: Variants) -> list[tuple[str, str]]:
    assert variants.ids is not None
    if variants.counted_alleles is None or variants.other_alleles is None:
        return [("0", "0")] * len(variants.ids)
    return list(zip(variants.counted_alleles, variants.other_alleles, strict=True))


def _agree(ours: tuple[str, str], theirs: tuple[str, str]) -> bool:
    if ours == theirs:
        return True
    # An unknown allele stands for any but the one beside it.
    (a, b), (c, d) = ([allele.upper() for allele in pair] for pair in (ours, theirs))
    crossed = any(x == y and x not in _UNKNOWN_ALLELES for x, y in ((a, d), (b, c)))
    return not crossed and all(
        x == y or x in _UNKNOWN_ALLELES or y in _UNKNOWN_ALLELES for x, y in ((a, c), (b, d))
    )


def _report(n_variants: int, absent: list[str], conflicting: list[str]) -> None:
    faults = [
        f"{len(names)} {fault}, such as {names[0]!r}"
        for names, fault in ((absent, "are not in X"), (conflicting, "have other alleles there"))
        if names
    ]
    n_matched = n_variants - len(absent) - len(conflicting)
    summary = f"Only {n_matched} of the model's {n_variants} variants match: {'; '.join(faults)}."
    if 2 * n_matched < n_variants:
        raise ValueError(
            f"{summary} Check that both name their variants alike and use the same strand, or fit "
            "to the variants that they share, with variants=."
        )
    if faults:
        warnings.warn(f"{summary} The scores come from the others.", stacklevel=6)
