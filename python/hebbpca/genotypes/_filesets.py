"""PLINK's filesets: a file of genotypes, with a table of its people and one of its variants."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hebbpca._common.axis import Axis
from hebbpca._common.files import WatchedFiles
from hebbpca._common.types import Array
from hebbpca.genotypes._chromosomes import HUMAN_AUTOSOMES, is_autosome
from hebbpca.genotypes._dataset import Dataset, People, Variants


class Fileset(NamedTuple):
    path: Path  # of the genotypes
    people: People
    variants: Variants
    n_autosomes: int | None = None  # if the file states it


class Filesets(Dataset):
    """Filesets of the same people, whose variants follow each other."""

    chromosomes: Array
    positions: Array

    def __init__(self, paths: list[Path], filesets: Iterable[Fileset]) -> None:
        """The filesets are read here, once their files are watched, and one at a time."""
        _check_distinct(paths)
        self.paths, files = [path.absolute() for path in paths], WatchedFiles(paths)
        self._stated_autosomes: dict[int, Path] = {}
        first, tables = None, []
        for fileset in filesets:
            first = first or fileset
            _check_same_people(first, fileset)
            tables.append(fileset.variants)
            if fileset.n_autosomes is not None:
                self._stated_autosomes[fileset.n_autosomes] = fileset.path
        assert first is not None
        columns = [np.concatenate(parts) for parts in zip(*tables, strict=True)]
        ids, _, _, self.chromosomes, self.positions = columns
        for index in np.flatnonzero(ids == ".").tolist():
            chromosome = self.chromosomes[index].removeprefix("chr")
            ids[index] = f"{chromosome}:{self.positions[index]:.0f}"

        self.people, self.variants = first.people, Variants(*columns)
        # The number after each file's last variant
        self.ends = np.cumsum([table.size for table in tables]).tolist()
        people = Axis("people", len(self.people.ids), self.people.ids)
        super().__init__(people, Axis("variants", len(ids)), files)
        self.columns.names = ids  # they are text already, and may be millions

    def usable(self, variants: Array, n_autosomes: int | None) -> Array:
        is_usable = self.positions >= 0  # a negative position is PLINK's mark for "ignore"
        if n_autosomes is not None:
            is_usable &= is_autosome(self.chromosomes, self._agreed(n_autosomes))
        if not is_usable[variants].any():
            raise ValueError(
                "No chosen variant lies on an autosome, at a position that is not negative. "
                "n_autosomes=None lets X, Y and MT count."
            )
        usable: Array = variants[is_usable[variants]]
        return usable

    def _agreed(self, n_autosomes: int) -> int:
        """As in plink2, a ##chrSet line replaces the default, and must agree with a choice."""
        is_default = n_autosomes == HUMAN_AUTOSOMES
        for stated, path in self._stated_autosomes.items():
            if stated != n_autosomes and not is_default:
                raise ValueError(
                    f"The variants of {path} state {stated} autosomes (##chrSet), and "
                    f"n_autosomes or another file states {n_autosomes}."
                )
            n_autosomes, is_default = stated, False
        return n_autosomes


def _check_distinct(paths: list[Path]) -> None:
    seen = set()
    for path in paths:
        status = path.stat()
        if (status.st_dev, status.st_ino) in seen:
            raise ValueError(f"{path} is listed twice.")
        seen.add((status.st_dev, status.st_ino))


def _check_same_people(first: Fileset, other: Fileset) -> None:
    ours, theirs = first.people, other.people
    if len(ours.ids) != len(theirs.ids):
        fault = f"they have {len(ours.ids)} and {len(theirs.ids)}"
    elif (differs := (ours.ids != theirs.ids) | (ours.families != theirs.families)).any():
        row = differs.argmax()
        names = (f"'{people.families[row]} {people.ids[row]}'" for people in (ours, theirs))
        fault = f"their person {row + 1} is {' and '.join(names)}"
    else:
        return
    raise ValueError(
        f"{first.path} and {other.path} must hold the same people in the same order; {fault}."
    )
