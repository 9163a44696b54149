"""Genotypes as the user holds them, with what is known of the people and the variants."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from hebbpca._common.progress import Progress
from hebbpca._common.types import Array
from hebbpca._core import calls


class People(NamedTuple):
    families: Array
    ids: Array
    is_founder: Array  # has no parent named


class Variants(NamedTuple):
    """Arrays of str. An array of dosages has no alleles, and names only if it is a table."""

    ids: Array | None
    counted_alleles: Array | None = None
    other_alleles: Array | None = None

    def at(self, indices: Array) -> "Variants":
        return Variants(*(None if column is None else column[indices] for column in self))

    def equals(self, other: "Variants") -> bool:
        pairs = zip(self, other, strict=True)
        return all(np.array_equal(np.asarray(ours), np.asarray(theirs)) for ours, theirs in pairs)


class Reads:
    """Counts the core's passes over the input, and then over any packed copy of it."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._watched: list[calls.Genotypes] = []

    def watch(self, genotypes: calls.Genotypes) -> None:
        self._watched.append(genotypes)
        self._progress.watch(lambda: genotypes.passes)

    def of_the_input(self) -> int:
        return round(self._watched[0].passes)


class Dataset(ABC):
    people: People
    variants: Variants
    n_variants: int
    # Whether the core's genotypes count the other allele, so that they stand for 2 − g.
    is_flipped = False

    @abstractmethod
    def usable_variants(self, n_autosomes: int | None) -> Array:
        """A mask of the variants that plink2 would use."""

    @abstractmethod
    def read(self, variants: Array, people: Array, n_threads: int, reads: Reads) -> calls.Genotypes:
        """The chosen genotypes, checked and ready for many passes."""

    @abstractmethod
    def check_unchanged(self) -> None:
        """Raise if the passes may have seen different data."""
