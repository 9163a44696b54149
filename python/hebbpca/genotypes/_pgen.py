""".pgen files, of calls or of dosages, with the tables beside them."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import calls
from hebbpca.genotypes._dataset import Variants
from hebbpca.genotypes._filesets import Fileset, Filesets
from hebbpca.genotypes._pgen_header import read_header
from hebbpca.genotypes._pgen_reader import PgenReader, naming_the_file, pgenlib
from hebbpca.genotypes._tables import read_people, read_variants


class PgenFiles(Filesets):
    def __init__(self, paths: list[Path]) -> None:
        pgenlib()  # so that its absence is reported before the tables are read
        self._dosage_flags: list[Array] = []  # for each file's variants
        super().__init__(paths, map(self._checked_fileset, paths))
        self._may_have_dosages = np.concatenate(self._dosage_flags)
        self._bytes_per_variant = sum(path.stat().st_size for path in paths) / self.columns.size
        assert self.variants.counted_alleles is not None
        self._n_alleles = np.array([alts.count(",") + 2 for alts in self.variants.counted_alleles])
        self._reader: PgenReader | None = None

    def usable(self, variants: Array, n_autosomes: int | None) -> Array:
        variants = super().usable(variants, n_autosomes)
        if len(multiallelic := variants[self._n_alleles[variants] > 2]):
            assert self.variants.ids is not None
            warn(
                f"{len(multiallelic)} variants have more than two alleles, such as "
                f"{self.variants.ids[multiallelic[0]]!r}. They are left out, as with plink2's "
                "--max-alleles 2."
            )
        biallelic: Array = variants[self._n_alleles[variants] == 2]
        return biallelic

    def open(self, variants: Array, people: Array) -> calls.Calls | calls.Dosages:
        # Opening a file reads its whole index, so a projection's chunks share one reader.
        if self._reader is None or self._reader.people is not people:
            self._reader = PgenReader(self.paths, self.ends, self._n_alleles, people)
        dosages = bool(self._may_have_dosages[variants].any())
        read = partial(self._reader.read, variants, dosages=dosages)
        kind = calls.DosagesFromReader if dosages else calls.CallsFromReader
        return kind(read, len(variants), len(people), self._bytes_per_variant)

    def _checked_fileset(self, path: Path) -> Fileset:
        header = read_header(path)
        psam, pvar = _beside(path, ".psam", ".fam"), _beside(path, ".pvar", ".pvar.zst", ".bim")
        if pvar.suffix == ".zst":
            fileset = Fileset(path, read_people(psam), _compressed_variants(pvar))
        else:
            fileset = Fileset(path, read_people(psam), *read_variants(pvar))
        for table, what, listed, held in (
            (psam, "people", len(fileset.people.ids), header.n_people),
            (pvar, "variants", fileset.variants.size, header.n_variants),
        ):
            if listed != held:
                raise ValueError(f"{table} lists {listed} {what}, but {path} holds {held}.")
        self._dosage_flags.append(np.broadcast_to(header.may_have_dosages, header.n_variants))
        return fileset


def _compressed_variants(path: Path) -> Variants:
    rows, positions = [], []
    with naming_the_file(path), pgenlib().PvarReader(os.fsencode(path)) as pvar:
        for i in range(pvar.get_variant_ct()):
            ref, *alts = (pvar.get_allele_code(i, a) for a in range(pvar.get_allele_ct(i)))
            fields = pvar.get_variant_id(i), b",".join(alts), ref, pvar.get_variant_chrom(i)
            rows.append([field.decode() for field in fields])
            positions.append(pvar.get_variant_pos(i))
    ids, counted, other, chromosomes = np.array(rows, object).reshape(-1, 4).T
    return Variants(ids, counted, other, chromosomes, np.array(positions, float))


def _beside(path: Path, *suffixes: str) -> Path:
    """The first of these files that exists. If none does, an error will name the first."""
    candidates = [path.with_suffix(suffix) for suffix in suffixes]
    return next(filter(Path.exists, candidates), candidates[0])
