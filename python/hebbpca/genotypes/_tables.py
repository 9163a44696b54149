"""The tables beside a file of genotypes: people in a .fam or .psam, variants in a .bim or .pvar.

As in plink2, either form of a table may have either suffix.
"""

import re
from pathlib import Path

import numpy as np

from hebbpca._common.types import Array
from hebbpca.genotypes._dataset import People, Variants
from hebbpca.genotypes._text import read_table


def read_people(path: Path) -> People:
    columns, _ = read_table(
        path,
        header_starts=("FID", "IID"),
        names_without_header=lambda _: ("FID", "IID", "PAT", "MAT"),
        required=["IID"],
        optional=["FID", "PAT", "MAT"],
    )
    return people_of(columns["IID"], *map(columns.get, ("FID", "PAT", "MAT")))


def people_of(ids: Array, *families_and_parents: Array | None) -> People:
    """PLINK writes 0 for no family and for no parent."""
    families, fathers, mothers = (
        np.full(len(ids), "0") if column is None else column for column in families_and_parents
    )
    return People(families.astype(object), ids.astype(object), (fathers == "0") & (mothers == "0"))


def read_variants(path: Path) -> tuple[Variants, int | None]:
    """Also the number of autosomes, if the file states it."""
    columns, comments = read_table(
        path,
        header_starts=["CHROM"],
        names_without_header=_names_in_a_bim,
        required=["ID", "ALT", "REF", "CHROM", "POS"],
    )
    stated = re.search(r"##chrSet=<\S*autosomePairCt=(\d+)", " ".join(comments))
    return Variants(*columns.values()), int(stated[1]) if stated else None


def _names_in_a_bim(n_fields: int) -> list[str]:
    return ["CHROM", "ID", *([] if n_fields == 5 else ["CM"]), "POS", "ALT", "REF"]
