"""The names of chromosomes, and which of them plink2's PCA leaves out."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from hebbpca._common.types import Array

HUMAN_AUTOSOMES = 22
UNPLACED = "0"

# PLINK numbers these on from the last autosome. Only humans have the last two.
_AFTER_THE_AUTOSOMES = ("X", "Y", "XY", "MT", "PAR1", "PAR2")
_OTHER_SPELLINGS = {"M": "MT", "0M": "MT", "0X": "X", "0Y": "Y"}
_LEFT_OUT = ("X", "Y", "MT")
# R quotes a name, and pandas writes a number as 23.0 once its column has held a NaN.
_DECORATION = re.compile(r"[\"']|(?<=\d)\.0+[\"']?$")


def is_autosome(chromosomes: Array, n_autosomes: int) -> Array:
    """False for X, Y and MT. Unplaced and pseudo-autosomal variants count, as other contigs do."""
    return for_each_run(lambda name: _counts(name, n_autosomes), chromosomes)


def standard_name(name: str, n_autosomes: int) -> str:
    """One spelling for a chromosome: "X" for "chrX" and for "23", and "1" for "chr01"."""
    code = _DECORATION.sub("", name).upper().removeprefix("CHR")
    if not code.isdecimal():
        return _OTHER_SPELLINGS.get(code, code)
    named = _AFTER_THE_AUTOSOMES[: 6 if n_autosomes == HUMAN_AUTOSOMES else 4]
    return dict(enumerate(named, n_autosomes + 1)).get(int(code), str(int(code)))


def for_each_run(function: Callable[[str], Any], chromosomes: Array) -> Array:
    """The function of each variant's chromosome. It is called once for a run of equal names."""
    starts = np.flatnonzero(np.append(True, chromosomes[1:] != chromosomes[:-1]))
    results = [function(name) for name in chromosomes[starts]]
    return np.repeat(results, np.diff(starts, append=len(chromosomes)))


def _counts(name: str, n_autosomes: int) -> bool:
    code = standard_name(name, n_autosomes)
    if code.isdecimal() and int(code) > n_autosomes:
        raise ValueError(
            f"X has chromosome {name}, and n_autosomes={n_autosomes}. Set n_autosomes for this "
            "species, or to None to use every chromosome."
        )
    if code in _LEFT_OUT and _DECORATION.search(name):
        raise ValueError(
            f"X has the chromosome code {name}, which plink2 refuses, or counts as an autosome "
            f"with --allow-extra-chr. If it means {code}, write it without quotes or decimals."
        )
    return code not in _LEFT_OUT
