"""What a .pgen's header tells that pgenlib does not: the file's size, and where it has dosages.

The layout is that of the PGEN specification, which comes with plink2.
"""

import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from hebbpca._common.types import Array

_START = struct.Struct("<2sBIIB")  # magic bytes, mode, variants, people, control bits
_MAGIC = b"\x6c\x1b"
_BED_MODE, _ONLY_CALLS_MODE, _INDEXED_MODE = 0x01, 0x02, 0x10
_VARIANTS_PER_BLOCK = 2**16
_DOSAGE_BITS = 0b0110_0000  # of a record's type


class PgenHeader(NamedTuple):
    n_people: int
    n_variants: int
    may_have_dosages: Array  # for each variant, or for all. It is True in a rare layout.


def read_header(path: Path) -> PgenHeader:
    with path.open("rb") as file:
        magic, mode, n_variants, n_people, control = _START.unpack(_read(file, _START.size))
        if magic != _MAGIC or mode <= _BED_MODE:
            raise ValueError(
                f"{path} is not a .pgen file: it starts with the bytes {magic.hex(' ')} "
                f"{mode:02x}. Unpack a compressed file. 6c 1b 01 starts a .bed."
            )
        if mode != _INDEXED_MODE or control & 0b1000 or n_variants == 0:
            return PgenHeader(n_people, n_variants, np.array(mode != _ONLY_CALLS_MODE))
        has_dosages, size = _read_index(file, n_variants, control)
    if (found := path.stat().st_size) < size:
        raise ValueError(f"{path} is cut short: it has {found} bytes, and should have {size}.")
    return PgenHeader(n_people, n_variants, has_dosages)


def _read_index(file: BinaryIO, n_variants: int, control: int) -> tuple[Array, int]:
    """Which variants have dosages, and where the last one ends."""
    length_bytes, has_wide_types = (control & 0b11) + 1, control & 0b100
    allele_count_bytes, has_reference_flags = control >> 4 & 0b11, control >> 6 == 0b11
    firsts = range(0, n_variants, _VARIANTS_PER_BLOCK)
    last_block_start = int.from_bytes(_read(file, 8 * len(firsts))[-8:], "little")
    has_dosages = []
    for first in firsts:
        count = min(_VARIANTS_PER_BLOCK, n_variants - first)
        types = np.frombuffer(_read(file, count if has_wide_types else (count + 1) // 2), np.uint8)
        has_dosages.append(types & _DOSAGE_BITS > 0 if has_wide_types else np.zeros(count, bool))
        lengths = np.frombuffer(_read(file, count * length_bytes), np.uint8).reshape(count, -1)
        _read(file, count * allele_count_bytes + has_reference_flags * ((count + 7) // 8))
    last_block_bytes = lengths.sum(axis=0, dtype=np.int64) @ 256 ** np.arange(length_bytes)
    return np.concatenate(has_dosages), last_block_start + int(last_block_bytes)


def _read(file: BinaryIO, n_bytes: int) -> bytes:
    if len(data := file.read(n_bytes)) < n_bytes:
        raise ValueError(f"{file.name} is cut short, or is no .pgen: it ends within its header.")
    return data
