"""The first pass over some genotypes, and the form in which later passes read them."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca.genotypes._dataset import Dataset

# A copy this small is read once and kept. It spares the many short reads of a small cohort.
KEPT_BYTES = 64e6


class Reading:
    """The chosen variants and people of a dataset. Call `count` first."""

    sums: Array  # the core's sums for each variant

    def __init__(self, dataset: Dataset, variants: Array, people: Array, n_threads: int) -> None:
        self._dataset, self._people, self._n_threads = dataset, people, n_threads
        self.variants = variants
        self.genotypes = dataset.open(variants, people)
        self._inputs = [self.genotypes]
        self._copies: list[calls.Genotypes] = []

    def count(self, is_founder: Array, *, always_copy: bool = False) -> None:
        """Make the sums, and check the values."""
        if self.genotypes.bytes_from_files and (always_copy or self._is_small()):
            self._copy(np.arange(len(self.variants)))
        self.sums = self.genotypes.sums(is_founder, self._n_threads)
        if len(misfits := np.flatnonzero(self.sums["misfits"])):
            self._dataset.reject(self.variants[misfits[0]], self._people)

    def keep(self, is_kept: Array) -> None:
        """Leave the other variants out of all later passes."""
        if is_kept.all():
            return
        self.variants, self.sums = self.variants[is_kept], self.sums[is_kept]
        if self._copies:
            self._copy(np.flatnonzero(is_kept))
            return
        self.genotypes = self._dataset.open(self.variants, self._people)
        self._inputs.append(self.genotypes)
        if self.genotypes.bytes_from_files and self._is_small():
            self._copy(np.arange(len(self.variants)))

    def pack(self) -> None:
        """Dosages in memory that are all whole numbers become calls, whose products are faster."""
        dosages = self.genotypes
        if not isinstance(dosages, calls.Dosages) or dosages.bytes_from_files:
            return
        fits = len(self.variants) * len(self._people) / 4 <= memory_limit() / 8
        if fits and not self.sums["fractions"].any():
            self.genotypes = dosages.as_calls(self._n_threads)
            self._copies.append(self.genotypes)

    @contextmanager
    def staged(self) -> Iterator[None]:
        """A context in which a .pgen's calls are read from a temporary .bed, if there is room.

        To decode them again in each pass would take nearly as long as the pass's arithmetic.
        """
        with ExitStack() as stack:
            if isinstance(self.genotypes, calls.CallsFromReader):
                with suppress(OSError):
                    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hebbpca-"))
                    self._stage(self.genotypes, Path(folder, "calls.bed"))
            yield

    def passes(self) -> float:
        """Over the input and its copies. It is 1.5 halfway through the second."""
        return sum(genotypes.passes for genotypes in (*self._inputs, *self._copies))

    def reads_of_the_input(self) -> int:
        return round(sum(genotypes.passes for genotypes in self._inputs))

    def _stage(self, decoded: calls.Calls, path: Path) -> None:
        n_variants, n_people = len(self.variants), len(self._people)
        has_room = n_variants * n_people / 4 <= shutil.disk_usage(path.parent).free / 2
        if has_room and decoded.write_bed(path, self._n_threads):
            everything = np.arange(n_variants), np.arange(n_people)
            self.genotypes = calls.Calls([path], [n_variants], n_people, *everything)
            self._copies.append(self.genotypes)
        else:
            path.unlink(missing_ok=True)

    def _is_small(self) -> bool:
        n_bytes = len(self.variants) * len(self._people) * self.genotypes.element_bytes
        return n_bytes <= min(KEPT_BYTES, memory_limit() / 16)

    def _copy(self, rows: Array) -> None:
        self.genotypes = self.genotypes.in_memory(rows, self._n_threads)
        self._copies.append(self.genotypes)
