""".bed files, from their paths or from bed-reader's `open_bed`. The core reads their calls."""

from pathlib import Path
from typing import Any

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca.genotypes._bed_checks import check_header, check_last_people, check_size
from hebbpca.genotypes._dataset import People, Variants
from hebbpca.genotypes._filesets import Fileset, Filesets
from hebbpca.genotypes._tables import people_of, read_people, read_variants
from hebbpca.genotypes._text import FIELD


class BedFiles(Filesets):
    def __init__(self, sources: list[Any]) -> None:
        paths = list(map(_path_of, sources))
        are_flipped = [not getattr(source, "count_A1", True) for source in sources]
        self.is_flipped = are_flipped[0]
        if len(set(are_flipped)) > 1:
            other = paths[are_flipped.index(not self.is_flipped)]
            raise ValueError(f"{paths[0]} and {other} differ in count_A1.")
        super().__init__(paths, map(_checked_fileset, paths, sources))

    def open(self, variants: Array, people: Array) -> calls.Calls:
        return calls.Calls(self.paths, self.ends, self.rows.size, variants, people)


def _path_of(source: Any) -> Path:
    if not isinstance(path := getattr(source, "location", source), Path):
        raise ValueError(f"{source} is no local file. Download it first.")
    return path


def _checked_fileset(path: Path, source: Any) -> Fileset:
    check_header(path)
    if isinstance(source, Path):
        people = read_people(path.with_suffix(".fam"))
        fileset = Fileset(path, people, *read_variants(path.with_suffix(".bim")))
    else:
        try:
            fileset = Fileset(path, _people_of(source), _variants_of(source))
        except (ValueError, IndexError) as error:
            raise ValueError(
                f"bed-reader cannot read the .fam or the .bim of {path}: {error}. The path itself "
                "is read in all the forms that plink2 takes."
            ) from error
    shape = len(fileset.people.ids), fileset.variants.size
    check_size(path, *shape)
    if not getattr(source, "skip_format_check", False):
        check_last_people(path, *shape)
    return fileset


def _people_of(bed: Any) -> People:
    ids = np.arange(1, bed.iid_count + 1).astype(str) if bed.iid is None else bed.iid
    # bed-reader splits at any of Unicode's spaces, which shifts the fields that follow one.
    if (fam := bed.location.with_suffix(".fam")).exists():
        lines = fam.read_text("utf-8", "replace").split("\n")
        for number, (line, read) in enumerate(zip(lines, ids, strict=False), 1):
            if line.split()[1:2] == [read] and line.split()[:4] != FIELD.findall(line)[:4]:
                raise ValueError(f"it splits line {number} at a no-break space, or another such")
    return people_of(ids, bed.fid, bed.father, bed.mother)


def _variants_of(bed: Any) -> Variants:
    def column(name: str, if_absent: str, dtype: type = object) -> Array:
        given = bed.property_item(name)
        return np.asarray([if_absent] * bed.sid_count if given is None else given).astype(dtype)

    alleles = column("allele_1", "0"), column("allele_2", "0")
    counted, other = alleles if bed.count_A1 else alleles[::-1]
    positions = column("bp_position", "0", float)
    return Variants(column("sid", "."), counted, other, column("chromosome", "0"), positions)
