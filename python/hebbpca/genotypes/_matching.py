"""Where a model's variants are among those of new people.

Variants match if their alleles can, and either their IDs or their loci do. A locus is a chromosome
and a position on it. Another build of the genome moves the positions, and keeps nearly all of their
order.
"""

import re
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.genotypes._alleles import agree, on_the_other_strand
from hebbpca.genotypes._chromosomes import UNPLACED, for_each_run, standard_name
from hebbpca.genotypes._dataset import Variants

# The share of the variants whose IDs may disagree with their loci before the IDs are doubted.
# Moving to another build changes the chromosome or the order of well under 1% of them.
_MOST_MISPLACED = 0.03


class Matches(NamedTuple):
    """An entry for each variant that both have."""

    in_model: Array
    in_data: Array
    is_swapped: Array  # the data count the model's other allele


class _Partners(NamedTuple):
    """An entry for each of the model's variants."""

    place: Array  # in the data, or −1
    is_swapped: Array
    has_other_alleles: Array  # its key is in the data, with alleles that cannot be its own

    @property
    def found(self) -> Array:
        return self.place >= 0


class _Loci(NamedTuple):
    chromosomes: Array  # by their standard names
    positions: Array  # 0 where they are unknown

    def keys(self) -> list[Hashable]:
        loci = zip(self.chromosomes.tolist(), self.positions.tolist(), strict=True)
        return [locus if locus[1] > 0 else None for locus in loci]


def match_by_place(places: Array, n_fitted: int, n_given: int) -> Matches:
    if n_given != n_fitted:
        raise ValueError(
            f"X has {n_given} variants, and the model was fitted to an input of {n_fitted}. "
            "Where either has no IDs, they must be the same variants in the same order."
        )
    return Matches(np.arange(len(places)), places, np.zeros(len(places), bool))


def match_by_name(
    model: Variants, data: Variants, old_places: Array | None, n_autosomes: int
) -> Matches:
    """`old_places` are the variants' places in the fitted input, if the data are as long."""
    assert model.ids is not None
    assert data.ids is not None
    # Place tells apart variants that share an ID, and needs no look-ups.
    if old_places is not None and _have_the_same_names(model, data.at(old_places)):
        partners = _Partners(old_places, *np.zeros((2, len(old_places)), bool))
    else:
        partners = _pair(model, model.ids.tolist(), data, data.ids.tolist())
    ours, theirs = _loci_of(model, n_autosomes), _loci_of(data, n_autosomes)
    if ours is not None and theirs is not None:
        is_in_place = partners.found.all() and all(
            np.array_equal(our, their[partners.place])
            for our, their in zip(ours, theirs, strict=True)
        )
        if not is_in_place:
            by_locus = _pair(model, ours.keys(), data, theirs.keys())
            partners = _reconciled(partners, by_locus, ours, theirs, data.ids)
    _report(model.ids, partners)
    in_model = np.flatnonzero(partners.found)
    in_model = in_model[np.argsort(partners.place[in_model])]  # so that X is read in order
    return Matches(in_model, partners.place[in_model], partners.is_swapped[in_model])


def only_number_the_rows(ids: Array) -> bool:
    """As "SNP1", "SNP2", and so on do, or the same from 0."""
    numbers = [re.sub(r"^\D*0*(?=\d)", "", name) for name in ids]
    return any(numbers == list(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _have_the_same_names(ours: Variants, theirs: Variants) -> bool:
    pairs = zip(ours[:3], theirs[:3], strict=True)  # the IDs and the two alleles
    return all(np.array_equal(np.asarray(our), np.asarray(their)) for our, their in pairs)


def _loci_of(variants: Variants, n_autosomes: int) -> _Loci | None:
    if variants.chromosomes is None or variants.positions is None:
        return None
    name_of = cache(lambda name: standard_name(name, n_autosomes))
    return _Loci(for_each_run(name_of, variants.chromosomes), variants.positions.clip(0))


def _pair(
    model: Variants, our_keys: Sequence[Hashable], data: Variants, their_keys: Sequence[Hashable]
) -> _Partners:
    """Variants with one key pair up in order, if their alleles agree. None is no key."""
    unpaired: dict[Hashable, list[int]] = {key: [] for key in our_keys if key is not None}
    for index, key in enumerate(their_keys):
        if key in unpaired:
            unpaired[key].append(index)
    n_variants = len(our_keys)
    partners = _Partners(np.full(n_variants, -1), *np.zeros((2, n_variants), bool))
    ours, theirs = _allele_pairs(model), _allele_pairs(data)
    can_agree, flip = cache(agree), cache(on_the_other_strand)
    # The other strand is tried only for the variants that are left, once the others have paired.
    for is_other_strand in (False, True):
        for index in np.flatnonzero(~partners.found).tolist():
            alleles = flip(ours[index]) if is_other_strand else ours[index]
            for candidate in (candidates := unpaired.get(our_keys[index], [])):
                is_same = can_agree(alleles, theirs[candidate])
                if is_same or can_agree(alleles[::-1], theirs[candidate]):
                    partners.place[index], partners.is_swapped[index] = candidate, not is_same
                    candidates.remove(candidate)
                    break
            else:
                partners.has_other_alleles[index] = bool(candidates)
    return partners


def _allele_pairs(variants: Variants) -> list[tuple[str, str]]:
    assert variants.ids is not None
    if variants.counted_alleles is None or variants.other_alleles is None:
        return [("0", "0")] * len(variants.ids)
    return list(zip(variants.counted_alleles, variants.other_alleles, strict=True))


def _reconciled(
    by_id: _Partners, by_locus: _Partners, ours: _Loci, theirs: _Loci, their_ids: Array
) -> _Partners:
    """IDs decide, unless the loci show that they name other variants. Loci add what IDs miss."""
    n_by_id, n_by_locus = by_id.found.sum(), by_locus.found.sum()
    # On another build, loci coincide only by chance.
    is_same_build = 2 * n_by_locus >= len(by_locus.place)
    rivals = by_id.found & by_locus.found & (by_id.place != by_locus.place)
    n_misplaced = _n_out_of_order(by_id, ours, theirs)
    if is_same_build and n_by_locus >= n_by_id:
        has_moved = ours.positions != theirs.positions[by_id.place]
        n_misplaced = max(n_misplaced, (rivals & has_moved).sum())
    if n_misplaced > _MOST_MISPLACED * n_by_id:
        loci_win = n_by_locus + only_number_the_rows(their_ids) > n_by_id and is_same_build
        warn(
            f"Of the {n_by_id} variants that match by ID, {n_misplaced} lie elsewhere in X, in a "
            "way that another build does not explain. The IDs may only number each file's rows. "
            + (
                "Variants are matched by position instead."
                if loci_win
                else "If so, these scores are wrong: give both files one build, and '.' as IDs."
            )
        )
        return by_locus if loci_win else by_id
    if not is_same_build:
        return by_id
    is_added = ~by_id.found & by_locus.found & ~np.isin(by_locus.place, by_id.place)
    return _Partners(
        np.where(is_added, by_locus.place, by_id.place),
        np.where(is_added, by_locus.is_swapped, by_id.is_swapped),
        by_id.has_other_alleles | by_locus.has_other_alleles,
    )


def _n_out_of_order(partners: _Partners, ours: _Loci, theirs: _Loci) -> int:
    """The pairs that are on two chromosomes, or that have passed their neighbour on one."""
    order = np.lexsort((ours.positions, ours.chromosomes))
    order = order[partners.found[order]]
    our_names, our_positions = (column[order] for column in ours)
    names, positions = (column[partners.place[order]] for column in theirs)
    is_misplaced = (names != our_names) & (names != UNPLACED) & (our_names != UNPLACED)
    are_placed = (our_positions[:-1] > 0) & (positions[1:] > 0)
    follows = (our_names[1:] == our_names[:-1]) & (np.diff(our_positions) > 0)
    is_misplaced[1:] |= are_placed & follows & (np.diff(positions) < 0)
    return int(is_misplaced.sum())


def _report(ids: Array, partners: _Partners) -> None:
    faults = [
        f"{len(names)} {fault}, such as {names[0]!r}"
        for names, fault in (
            (ids[~partners.found & ~partners.has_other_alleles], "are not in X"),
            (ids[~partners.found & partners.has_other_alleles], "have other alleles there"),
        )
        if len(names)
    ]
    n_matched = partners.found.sum()
    summary = f"Only {n_matched} of the model's {len(ids)} variants match: {'; '.join(faults)}."
    if 2 * n_matched < len(ids):
        raise ValueError(
            f"{summary} Check that both have the same IDs, or positions on the same build, or fit "
            "to the variants that they share, with variants=."
        )
    if faults:
        warn(f"{summary} The scores come from the others.")
