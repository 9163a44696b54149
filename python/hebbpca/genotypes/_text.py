"""PLINK's text files: UTF-8 lines of fields, with comments and perhaps a header before them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array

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
        if not start.startswith("#"):
            break
        comments.append(start)
        if start[1:].upper() in header_starts:
            header = [name.upper() for name in (start[1:], *others)]
    else:
        raise ValueError(f"{path} is empty.")
    names = header or names_without_header(len(fields))
    if absent := [name for name in required if name not in names]:
        raise ValueError(f"The header of {path} has no column {absent[0]}.")

    wanted = [name for name in (*required, *optional) if name in names]
    places = [names.index(name) for name in wanted]
    dtype = np.dtype([(name, float if name == "POS" else object) for name in wanted])
    load = partial(np.loadtxt, dtype=dtype, comments=None, usecols=places, ndmin=1)
    try:
        table: Array = load(path, skiprows=first[0] - 1, encoding="ascii")
    except ValueError:  # NumPy would split at any of Unicode's spaces, and names no line
        rows = _checked(chain([first], lines), path, names[: max(places) + 1])
        table = load(rows, delimiter="\t")
    if "POS" in wanted and not np.isfinite(table["POS"]).all():
        raise ValueError(f"{path} has a position that is not finite.")
    if "\n#" in "\n".join(starts := table[names[0]].tolist()):  # comments among the data
        table = table[[not start.startswith("#") for start in starts]]
    return Table({name: table[name] for name in wanted}, comments)


def _checked(lines: Iterable[Line], path: Path, names: Sequence[str]) -> Iterator[str]:
    """The lines of data, with one tab between fields."""
    for number, fields in lines:
        if fields[0].startswith("#"):
            continue
        if len(fields) < len(names):
            raise ValueError(
                f"Line {number} of {path} has {len(fields)} field(s), and needs these, with spaces "
                f"or tabs between them: {' '.join(names)}."
            )
        if "POS" in names and not _NUMBER.fullmatch(position := fields[names.index("POS")]):
            raise ValueError(f"Line {number} of {path} has {position!r} for a position.")
        yield "\t".join(fields)
