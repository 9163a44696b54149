"""pgenlib decodes the variants of .pgen files, whenever one of the core's threads asks for some."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hebbpca._common.extras import needs_extra
from hebbpca._common.types import Array


class PgenReader:
    """Some people's genotypes. The variants are numbered on from one file to the next."""

    def __init__(self, paths: list[Path], ends: list[int], n_alleles: Array, people: Array) -> None:
        self._paths, self._starts, self._n_alleles = paths, np.array([0, *ends]), n_alleles
        self.people = people
        # pgenlib takes the people in ascending order.
        self._ascending, order = np.unique(people, return_inverse=True)
        self._order = None if np.array_equal(self._ascending, people) else order
        # Its readers have state, so each thread has its own, for the file that it read last.
        self._open: dict[int, tuple[int, Any]] = {}

    def read(self, variants: Array, start: int, stop: int, *, dosages: bool) -> Array:
        """A row for each of variants[start:stop]: the copies of ALT, or −9 for a missing value."""
        variants = variants[start:stop]
        files = self._starts.searchsorted(variants, side="right") - 1
        places = (variants - self._starts[files]).astype(np.uint32)
        rows = np.empty((len(variants), len(self.people)), np.float32 if dosages else np.int8)
        for first, end in pairwise([0, *np.flatnonzero(files[1:] != files[:-1]) + 1, len(files)]):
            with naming_the_file(self._paths[files[first]]):
                reader = self._this_threads_reader(files[first])
                read = reader.read_dosages_list if dosages else reader.read_list
                read(places[first:end], rows[first:end])
        return rows if self._order is None else rows.take(self._order, axis=1)

    def _this_threads_reader(self, file: int) -> Any:
        thread = threading.get_ident()
        if thread not in self._open or self._open[thread][0] != file:
            self._open[thread] = file, self._new_reader(file)
        return self._open[thread][1]

    def _new_reader(self, file: int) -> Any:
        n_alleles = self._n_alleles[self._starts[file] : self._starts[file + 1]]
        offsets = np.append(0, n_alleles.cumsum()).astype(np.uintp) if n_alleles.max() > 2 else None
        return pgenlib().PgenReader(
            os.fsencode(self._paths[file]),
            sample_subset=self._ascending.astype(np.uint32),
            allele_idx_offsets=offsets,
        )


def pgenlib() -> Any:
    with needs_extra("genotypes"):
        import pgenlib as library
    return library


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, UnicodeError) as error:
        raise ValueError(
            f"pgenlib cannot read {path}: {str(error).strip()}. The file is damaged, or does not "
            "belong with the others of its name. plink2 --validate can tell more."
        ) from error
