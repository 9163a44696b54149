"""The settings that stay fixed for the life of a stream."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from hebbpca._common.memory import require_memory
from hebbpca._common.parameters import (
    check_choice,
    check_components,
    check_flag,
    check_real,
    draw_seed,
)
from hebbpca._streaming.summaries import SUMMARIES

# Up to this many columns, "auto" is "exact" for any number of components.
ALWAYS_EXACT = 256

# Fewer rows wait in a buffer for an update.
LEAST_ROWS = 256

# How many components "block" and "sanger" track when only a share of the variance is given.
COUNT_FOR_A_SHARE = 128

# The parameters that a plan is made from, which cannot change in mid-stream.
PARAMETERS = ("n_components", "solver", "half_life", "center", "scale", "missing")


@dataclass(frozen=True)
class Plan:
    parameters: dict[str, Any]
    solver: str
    n_features: int
    count: int
    share: float
    half_life: float | None
    center: bool
    scale: bool
    seed: int
    takes_gaps: bool = False

    @classmethod
    def of(cls, model: Any, n: int) -> Self:
        count, share = check_components(model.n_components)
        if count is not None and count > n:
            raise ValueError(f"n_components={count} is more than n_features={n}.")
        solver = check_choice("solver", model.solver, ("auto", *SUMMARIES))
        if solver == "auto":
            # A row costs n² flops for the covariance, and about 10·count·n for the block update.
            widest_exact = 4096 if share else max(ALWAYS_EXACT, 20 * (count or n))
            solver = "exact" if n <= widest_exact else "block"
        count = count or (min(n, COUNT_FOR_A_SHARE) if share and solver != "exact" else n)
        require_memory(
            40.0 * n * SUMMARIES[solver].width(n, count),
            f"solver={solver!r} on {n} features",
            "Ask for fewer components (n_components), with solver='block'.",
        )
        half_life, center = model.half_life, check_flag("center", model.center)
        takes_gaps = _check_missing(model.missing) == "mean"
        if takes_gaps and solver == "sanger" and not center:
            raise ValueError("solver='sanger' fills gaps only with center=True. Use 'block'.")
        return cls(
            {name: getattr(model, name) for name in PARAMETERS},
            solver,
            n,
            count,
            share,
            None if half_life is None else check_real("half_life", half_life, 1, include_low=True),
            center,
            check_flag("scale", model.scale),
            draw_seed(model.random_state),
            takes_gaps,
        )

    @property
    def can_merge(self) -> bool:
        return self.solver != "sanger" and self.half_life is None

    @property
    def is_kept_centred(self) -> bool:
        """Whether the summary is about the mean. Only there can a gap count for nothing."""
        return self.center or self.takes_gaps

    @cached_property
    def width(self) -> int:
        return SUMMARIES[self.solver].width(self.n_features, self.count)

    def retention(self, n_rows: int) -> float:
        """What is left of a row's weight after this many more rows."""
        return 1.0 if self.half_life is None else math.pow(0.5, n_rows / self.half_life)

    def is_enough_for_update(self, n_rows: int, n_entries: int, rows_before: int) -> bool:
        """The rows must reach a least count, and their work must amortize rewriting the summary."""
        if n_rows < LEAST_ROWS or (self.solver == "block" and n_rows < 2 * self.width):
            return False
        pays = 8 * (n_entries + n_rows) >= self.n_features * self.width
        return pays or 2 * n_rows >= rows_before


def _check_missing(missing: Any) -> str:
    if isinstance(missing, str) and missing == "model":
        raise ValueError(
            "missing='model' reads the rows many times, so it needs HebbianPCA. A stream takes "
            "missing='mean'."
        )
    return check_choice("missing", missing, ("raise", "mean"))
