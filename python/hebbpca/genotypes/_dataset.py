"""Genotypes as the user holds them, with what is known of the people and the variants."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca._rows.sources import Source


class People(NamedTuple):
    families: Array
    ids: Array
    is_founder: Array  # has no parent named


class Variants(NamedTuple):
    """Positions are floats, and the rest str. An array of dosages has at most the IDs."""

    ids: Array | None
    counted_alleles: Array | None = None
    other_alleles: Array | None = None
    chromosomes: Array | None = None
    positions: Array | None = None

    @property
    def size(self) -> int:
        """0 if nothing is known of them."""
        return 0 if self.ids is None else len(self.ids)

    def at(self, indices: Array) -> "Variants":
        return Variants(*(None if column is None else column[indices] for column in self))


class Dataset(Source, ABC):
    """Its rows are people, and its columns variants."""

    people: People
    variants: Variants
    # Whether the core's genotypes count the other allele, so that they stand for 2 − g.
    is_flipped = False

    def usable(self, variants: Array, n_autosomes: int | None) -> Array:
        """Those of the chosen variants that a fit may use."""
        return variants

    @abstractmethod
    def open(self, variants: Array, people: Array) -> calls.Calls | calls.Dosages:
        """The chosen genotypes, where they lie. Nothing is read yet."""

    def reject(self, variant: int, people: Array) -> None:
        """Raise for a variant with a value that is no genotype. Only an array can hold one."""
        raise NotImplementedError
