"""Whether a .bed is whole, and fits its .fam and .bim. The file itself states no shape."""

from pathlib import Path

import numpy as np

_HEADER_BYTES = 3
_PROBED_VARIANTS = 200


def check_header(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if header == b"\x6c\x1b\x00":
        raise ValueError(
            f"{path} is a sample-major .bed, with a row for each person. "
            "Convert it to variant-major with plink --make-bed."
        )
    if header != b"\x6c\x1b\x01":
        start = f"starts with the bytes {header.hex(' ')}" if header else "is empty"
        raise ValueError(
            f"{path} is not a PLINK .bed file: it {start}, and should start with 6c 1b 01. "
            "Unpack a compressed file, and convert a VCF with plink2 --make-pgen. A .pgen must "
            "have that suffix."
        )


def check_size(path: Path, n_people: int, n_variants: int) -> None:
    if n_people == 0 or n_variants == 0:
        raise ValueError(f"The {'.bim' if n_people else '.fam'} of {path} is empty.")
    row_bytes, found = (n_people + 3) // 4, path.stat().st_size - _HEADER_BYTES
    if found == row_bytes * n_variants:
        return
    causes = []
    if found < row_bytes * n_variants:
        causes.append("the .bed is cut short (truncated)")
    if found > 0 and found % n_variants == 0:
        most = 4 * found // n_variants
        causes.append(f"the .fam has the wrong length, and should list {most - 3} to {most} people")
    if found > 0 and found % row_bytes == 0:
        causes.append(
            f"the .bim has the wrong length, and should list {found // row_bytes} variants"
        )
    raise ValueError(
        f"{path} has {found + _HEADER_BYTES} bytes, but the {n_people} people in its .fam "
        f"and the {n_variants} variants in its .bim take {row_bytes * n_variants + _HEADER_BYTES}. "
        f"It seems that {', or that '.join(causes) or 'these files do not belong together'}."
    )


def check_last_people(path: Path, n_people: int, n_variants: int) -> None:
    """Four people share a byte, so the size can agree though the .fam is a few lines off.

    The last byte of each variant shows it: a person's calls vary, and the bits past them do not.
    """
    row_bytes, used_bits = (n_people + 3) // 4, 2 * ((n_people - 1) % 4 + 1)
    last_bytes = bytearray()
    with path.open("rb", buffering=0) as file:
        for variant in np.linspace(0, n_variants - 1, min(n_variants, _PROBED_VARIANTS), dtype=int):
            file.seek(_HEADER_BYTES + (int(variant) + 1) * row_bytes - 1)
            last_bytes += file.read(1)

    if len({byte >> used_bits for byte in last_bytes}) > 1:
        fault = f"is too short: the .bed holds calls for more than its {n_people} people"
    elif (
        len(last_bytes) == _PROBED_VARIANTS
        and used_bits > 2
        and any(last_bytes)
        and not any(byte >> (used_bits - 2) for byte in last_bytes)
    ):
        fault = f"is too long: the .bed holds only padding for the last of its {n_people} people"
    else:
        return
    raise ValueError(
        f"The .fam of {path} {fault}. If the files are right as they are, pass "
        "bed_reader.open_bed(path, skip_format_check=True)."
    )
