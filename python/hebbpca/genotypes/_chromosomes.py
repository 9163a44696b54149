"""Which chromosomes plink2's PCA leaves out."""

import numpy as np

from hebbpca._common.types import Array


def is_autosome(chromosomes: Array, n_autosomes: int) -> Array:
    """False for X, Y and MT. Unplaced and pseudo-autosomal variants count, as other contigs do."""
    starts = np.flatnonzero(np.append(True, chromosomes[1:] != chromosomes[:-1]))
    verdicts = [_counts(name, n_autosomes) for name in chromosomes[starts]]
    return np.repeat(verdicts, np.diff(starts, append=len(chromosomes)))


def _counts(name: str, n_autosomes: int) -> bool:
    code = name.upper().removeprefix("CHR")
    if not code.isdecimal():
        return code not in ("X", "Y", "M", "MT", "0X", "0Y", "0M")
    # PLINK numbers X, Y, XY, MT, PAR1 and PAR2 on from the last autosome.
    past_the_last = int(code) - n_autosomes
    if past_the_last > 6:
        raise ValueError(
            f"The .bim has chromosome {name}, and n_autosomes={n_autosomes}. Set n_autosomes for "
            "this species, or to None to use every chromosome."
        )
    return past_the_last not in (1, 2, 4)
