from collections.abc import Callable, Sequence
from pathlib import Path

from hebbpca._common.types import Array
from hebbpca._core import LocalOperator

class Genotypes:
    @property
    def passes(self) -> float: ...
    @property
    def bytes_from_files(self) -> float: ...
    @property
    def element_bytes(self) -> float: ...
    def sums(self, is_founder: Array, n_threads: int, /) -> Array: ...
    def operator(self, centre: Array, gain: Array, n_threads: int, /) -> LocalOperator: ...

class Calls(Genotypes):
    def __init__(
        self,
        paths: Sequence[Path],
        ends: Sequence[int],
        n_people: int,
        variants: Array,
        people: Array,
        /,
    ) -> None: ...
    def in_memory(self, variants: Array, n_threads: int, /) -> Calls: ...
    def write_bed(self, path: Path, n_threads: int, /) -> bool: ...
    def add_missing(self, V: Array, lost: Array, n_threads: int, /) -> None: ...

class Dosages(Genotypes):
    def __init__(self, X: Array, variants: Array, people: Array, /) -> None: ...
    def in_memory(self, variants: Array, n_threads: int, /) -> Dosages: ...
    def as_calls(self, n_threads: int, /) -> Calls: ...

class CallsFromReader(Calls):
    def __init__(
        self,
        read: Callable[[int, int], Array],
        n_variants: int,
        n_people: int,
        bytes_per_variant: float,
        /,
    ) -> None: ...

class DosagesFromReader(Dosages):
    def __init__(
        self,
        read: Callable[[int, int], Array],
        n_variants: int,
        n_people: int,
        bytes_per_variant: float,
        /,
    ) -> None: ...

def solve_for_each_person(gram: Array, lost: Array, scores: Array, n_threads: int, /) -> Array: ...
