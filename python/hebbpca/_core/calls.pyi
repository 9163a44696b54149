from collections.abc import Sequence
from pathlib import Path

from hebbpca._common.types import Array
from hebbpca._core import LocalOperator

class Genotypes:
    @property
    def passes(self) -> float: ...
    @property
    def bytes_from_files(self) -> float: ...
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
    def in_memory(self, n_threads: int, /) -> Calls: ...

class Dosages(Genotypes):
    def __init__(self, X: Array, variants: Array, people: Array, /) -> None: ...
    def as_calls(self, n_threads: int, /) -> Calls: ...
