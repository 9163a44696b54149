"""plink2's two result files."""

import os
from pathlib import Path

from hebbpca._common.types import Array


def write_plink_files(
    prefix: str | os.PathLike[str], values: Array, vectors: Array, families: Array, ids: Array
) -> None:
    """Tab-separated, with six significant digits."""
    if unfit := [name for name in (*families, *ids) if name.split() != [name]]:
        raise ValueError(f"PLINK's files cannot hold an empty ID, or a space in one: {unfit[0]!r}.")
    header = "\t".join(["#FID", "IID", *(f"PC{k + 1}" for k in range(len(values)))])
    layout = "%s\t%s" + "\t%g" * len(values)
    rows = [layout % row for row in zip(families, ids, *vectors.T.tolist(), strict=True)]
    for suffix, lines in (("eigenval", [f"{v:g}" for v in values]), ("eigenvec", [header, *rows])):
        path = Path(f"{os.fspath(prefix)}.{suffix}")
        path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
