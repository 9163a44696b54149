"""PLINK's files: calls in a .bed, people in a .fam, and variants in a .bim."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from hebbpca._common.extras import needs_extra
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca.genotypes._bed_checks import check_header, check_last_people, check_size
from hebbpca.genotypes._chromosomes import is_autosome
from hebbpca.genotypes._dataset import Dataset, People, Reads, Variants

# Chosen calls this small are read once and kept. It spares the many short reads of a small cohort.
KEPT_BYTES = 64e6

# A .bim's columns but the third, by bed-reader's names. Positions are floats: R writes 1e+05.
_BIM = {"chromosome": "O", "sid": "O", "bp_position": "f8", "allele_1": "O", "allele_2": "O"}
_IF_ABSENT = {"chromosome": "0", "sid": ".", "bp_position": 0, "allele_1": "0", "allele_2": "0"}


class BedFile:
    """One checked .bed, from a path or from bed-reader's `open_bed`."""

    def __init__(self, source: Any) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.path = _bed_path(source) if is_path else source.location
        if not isinstance(self.path, Path):
            raise ValueError(f"{source} is no local file. Download it first.")
        self.stamp = self._stamp_now()
        check_header(self.path)
        bed = _open_bed(self.path) if is_path else source
        self.counts_allele_1: bool = bed.count_A1
        try:
            self.people = _people_of(bed)
        except (ValueError, IndexError) as error:
            raise ValueError(
                f"The .fam of {self.path} cannot be read: {error}. Each line needs a family, an ID "
                "and two parents, and bed-reader takes a '#' for the start of a comment."
            ) from error
        try:
            self.bim = _read_bim(self.path.with_suffix(".bim")) if is_path else _bim_of(bed)
        except (ValueError, IndexError) as error:
            raise ValueError(f"The .bim of {self.path} cannot be read: {error}") from error
        self.n_variants = len(self.bim["sid"])
        check_size(self.path, len(self.people.ids), self.n_variants)
        if not bed.skip_format_check:
            check_last_people(self.path, len(self.people.ids), self.n_variants)

    def check_unchanged(self) -> None:
        if self._stamp_now() != self.stamp:
            raise ValueError(f"{self.path} changed while it was being read.")

    def _stamp_now(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


class BedFiles(Dataset):
    """Files of the same people, whose variants follow each other."""

    def __init__(self, sources: list[Any]) -> None:
        self.files = [BedFile(source) for source in sources]
        first = self.files[0]
        for index, file in enumerate(self.files[1:], 1):
            _check_same_people(first, file)
            if any(file.path.samefile(earlier.path) for earlier in self.files[:index]):
                raise ValueError(f"{file.path} is listed twice.")
            if file.counts_allele_1 != first.counts_allele_1:
                raise ValueError(f"{first.path} and {file.path} differ in count_A1.")
        bim = {name: np.concatenate([file.bim[name] for file in self.files]) for name in _BIM}
        self.chromosomes, self.positions = bim["chromosome"], bim["bp_position"]
        ids, alleles = bim["sid"], (bim["allele_1"], bim["allele_2"])
        for index in np.flatnonzero(ids == ".").tolist():
            chromosome = self.chromosomes[index].removeprefix("chr")
            ids[index] = f"{chromosome}:{self.positions[index]:.0f}"

        self.people = first.people
        self.is_flipped = not first.counts_allele_1
        self.variants = Variants(ids, *(alleles[::-1] if self.is_flipped else alleles))
        self.n_variants = len(ids)

    def usable_variants(self, n_autosomes: int | None) -> Array:
        usable: Array = self.positions >= 0  # a negative position is PLINK's mark for "ignore"
        return (
            usable if n_autosomes is None else usable & is_autosome(self.chromosomes, n_autosomes)
        )

    def read(self, variants: Array, people: Array, n_threads: int, reads: Reads) -> calls.Calls:
        paths = [file.path.absolute() for file in self.files]
        ends = np.cumsum([file.n_variants for file in self.files]).tolist()
        in_files = calls.Calls(paths, ends, len(self.people.ids), variants, people)
        reads.watch(in_files)
        if len(variants) * len(people) / 4 > min(KEPT_BYTES, memory_limit() / 16):
            return in_files
        kept = in_files.in_memory(np.arange(len(variants)), n_threads)
        reads.watch(kept)
        return kept

    def check_unchanged(self) -> None:
        for file in self.files:
            file.check_unchanged()


def _bed_path(source: Any) -> Path:
    """The path itself, or PLINK's prefix of it."""
    path = Path(source)
    with_suffix = Path(f"{path}.bed")
    return with_suffix if path.suffix != ".bed" and with_suffix.exists() else path


def _open_bed(path: Path) -> Any:
    with needs_extra("genotypes"):
        from bed_reader import open_bed
    return open_bed(path, properties={"sex": None, "pheno": None})


def _people_of(bed: Any) -> People:
    ids = np.arange(1, bed.iid_count + 1).astype(str) if bed.iid is None else bed.iid
    families, fathers, mothers = (
        np.full(len(ids), "0") if column is None else column
        for column in (bed.fid, bed.father, bed.mother)
    )
    return People(families.astype(object), ids.astype(object), (fathers == "0") & (mothers == "0"))


def _bim_of(bed: Any) -> dict[str, Array]:
    columns = {name: bed.property_item(name) for name in _BIM}
    return {
        name: np.asarray([_IF_ABSENT[name]] * bed.sid_count if given is None else given, _BIM[name])
        for name, given in columns.items()
    }


def _read_bim(path: Path) -> dict[str, Array]:
    """bed-reader makes this call too, but with every column as text of the longest entry's width.

    That takes longer than a cohort's whole PCA, and one long insertion makes it take gigabytes.
    """
    dtype = list(_BIM.items())
    with warnings.catch_warnings(action="ignore"):  # an empty file is refused later
        table = np.loadtxt(
            path, dtype, comments=None, usecols=(0, 1, 3, 4, 5), ndmin=1, encoding="utf-8"
        )
    return {name: table[name] for name in _BIM}


def _check_same_people(first: BedFile, other: BedFile) -> None:
    ours, theirs = first.people, other.people
    if len(ours.ids) != len(theirs.ids):
        fault = f"they have {len(ours.ids)} and {len(theirs.ids)}"
    elif (differs := (ours.ids != theirs.ids) | (ours.families != theirs.families)).any():
        row = differs.argmax()
        names = (f"'{people.families[row]} {people.ids[row]}'" for people in (ours, theirs))
        fault = f"line {row + 1} of their .fam files has {' and '.join(names)}"
    else:
        return
    raise ValueError(
        f"{first.path} and {other.path} must hold the same people in the same order; {fault}."
    )
