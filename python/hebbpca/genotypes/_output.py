"""plink2's two result files."""

import os

from hebbpca._common.files import replacing
from hebbpca._common.types import Array
from hebbpca.genotypes._text import FIELD, SURROGATE


def write_plink_files(
    prefix: str | os.PathLike[str], values: Array, vectors: Array, families: Array, ids: Array
) -> None:
    """Tab-separated, with six significant digits. Both files are replaced, or neither."""
    for name in (*families, *ids):
        if not FIELD.fullmatch(name) or SURROGATE.search(name):
            raise ValueError(
                "PLINK's files cannot hold an ID that is empty, has a space, or cannot be encoded "
                f"as UTF-8: {name!r}."
            )
    header = "\t".join(["#FID", "IID", *(f"PC{k + 1}" for k in range(len(values)))])
    layout = "%s\t%s" + "\t%g" * len(values)
    rows = [layout % row for row in zip(families, ids, *vectors.T.tolist(), strict=True)]
    contents = [f"{value:g}" for value in values], [header, *rows]
    stem = os.fspath(prefix)
    with replacing(f"{stem}.eigenval", f"{stem}.eigenvec") as files:
        for file, lines in zip(files, contents, strict=True):
            file.write(("\n".join(lines) + "\n").encode())
