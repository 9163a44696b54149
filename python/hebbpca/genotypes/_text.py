"""PLINK's text files: UTF-8 lines of fields, with comments and perhaps a header before them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn

# Only ASCII's spaces and controls end a field. A no-break space is part of a name.
FIELD = re.compile(r"[^\x00- ]+")
# UTF-8 cannot encode these. Python reads each byte that is not UTF-8 as one of them.
SURROGATE = re.compile(r"[\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?\d+\.?\d*([eE][-+]?\d+)?", re.ASCII)  # R writes a position as 1e+05

Line = tuple[int, list[str]]


class Table(NamedTuple):
    columns: dict[str, Array]  # of str, but for the positions, POS, which are floats
    comments: list[str]  # the first field of each line before the data


def lines_of(path: Path) -> Iterator[Line]:
    """The number and the fields of each line that is not blank."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if line.isascii():
                fields = line.split()
            elif SURROGATE.search(line):
                raise ValueError(
                    f"Line {number} of {path} is not UTF-8 text. Save the file as UTF-8, or "
                    "unpack it if it is compressed."
                )
            else:
                fields = FIELD.findall(line)
            if fields:
                yield number, fields


def read_table(
    path: Path,
    *,
    header_starts: Sequence[str],
    names_without_header: Callable[[int], Sequence[str]],
    required: Sequence[str],
    optional: Sequence[str] = (),
) -> Table:
    """Some columns of a file. Without a header, the first line's length tells their names."""
    lines, comments, header = lines_of(path), [], None
    for first in lines:
        start, *others = fields = first[1]
        if header or not start.startswith("#"):
            break
        comments.append(start)
        if start[1:].upper() in header_starts:
            header = [name.upper() for name in (start[1:], *others)]
    else:
        raise ValueError(f"{path} is empty.")
    names = header or names_without_header(len(fields))
    if absent := [name for name in required if name not in names]:
        raise ValueError(f"The header of {path} has no column {absent[0]}.")

    wanted = {names.index(name): name for name in (*required, *optional) if name in names}
    names = names[: max(wanted) + 1]
    kinds = {place: float if name == "POS" else object for place, name in wanted.items()}

    def load(source: Any, n_fields: int, **options: Any) -> Array:
        dtype = [(str(place), kinds.get(place, "U1")) for place in range(n_fields)]
        return np.loadtxt(source, dtype, comments=None, ndmin=1, **options)

    # NumPy is fast, but splits at any of Unicode's spaces, and does not name a faulty line.
    try:
        table = load(path, max(len(fields), len(names)), skiprows=first[0] - 1, encoding="ascii")
        is_plain = "\n#" not in "\n".join(["", *table["0"].tolist()])
    except ValueError:
        is_plain = False
    if not is_plain:
        table = load(_checked(first, lines, path, names), len(names), delimiter="\t")
    columns = {name: table[str(place)] for place, name in wanted.items()}
    if "POS" in columns and not np.isfinite(columns["POS"]).all():
        raise ValueError(f"{path} has a position that is not finite.")
    return Table(columns, comments)


def _checked(
    first: Line, others: Iterable[Line], path: Path, names: Sequence[str]
) -> Iterator[str]:
    """The named fields of each line of data, with one tab between them."""
    n_usual, doubt = len(first[1]), ""
    for number, fields in chain([first], others):
        if fields[0].startswith("#"):
            doubt = doubt or f"Line {number} of {path} starts with #, and is taken as a comment."
            continue
        if len(fields) < len(names):
            raise ValueError(
                f"Line {number} of {path} has {len(fields)} field(s), and needs these, with spaces "
                f"or tabs between them: {' '.join(names)}."
            )
        if "POS" in names and not _NUMBER.fullmatch(position := fields[names.index("POS")]):
            raise ValueError(f"Line {number} of {path} has {position!r} for a position.")
        if len(fields) != n_usual and not doubt:
            doubt = (
                f"Line {number} of {path} has {len(fields)} fields, and line {first[0]} has "
                f"{n_usual}. An empty field, or a space in a name, shifts the fields after it."
            )
        yield "\t".join(fields[: len(names)])
    if doubt:
        warn(doubt)
