"""The kinds of summary that the streaming solvers keep. They are written in cpp/streaming/."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Arrival, StreamContext


class Kind(NamedTuple):
    cls: type[_core.Summary]
    stored_keys: tuple[str, ...]  # of its `state`; they are part of the stored format
    rows_per_update: int
    width: Callable[[int, int], int]  # its most columns, from the features and the components


SUMMARIES = {
    "exact": Kind(_core.Covariance, ("scatter",), 8192, lambda n, k: n),
    "block": Kind(
        _core.Factor, ("factor", "discarded"), 2048, lambda n, k: min(n, max(2 * k, k + 8))
    ),
    "sanger": Kind(_core.Neurons, ("weights", "energies", "scatters"), 512, lambda n, k: k),
}


class Summary(Protocol):
    """The operations of cpp/streaming/summary.hpp that a summary on a device has too."""

    def rescaled(self, factors: Array, growth: float, context: StreamContext, /) -> "Summary": ...
    def updated(self, batch: Any, arrival: Arrival, context: StreamContext, /) -> "Summary": ...
    def follow(self, earlier: Array, count: int, context: StreamContext, /) -> Array: ...
    def on_host(self) -> _core.Summary: ...


class Findings(NamedTuple):
    """The leading eigenpairs, and how far they can be trusted: see cpp/streaming/findings.hpp."""

    values: Array
    vectors: Array
    unexplained: float = 0
    shortfall: float = 0
    may_miss_components: bool = False
    limiting_column: int | None = None
