"""What the solvers are asked for, and how an estimator's parameters become that."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from tqdm.auto import tqdm

from hebbpca._common.inputs import FLOAT32, FLOAT64, check_rows
from hebbpca._common.parameters import (
    check_choice,
    check_components,
    check_integer,
    check_real,
    draw_seed,
    is_integer,
)
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Solver, Step
from hebbpca._rows.opening import to_host

_SOLVERS, _STEPS = Solver.__members__, Step.__members__
_RULES = (Solver.hebb, Solver.oja, Solver.sanger)
_DEFAULT_TOL = {FLOAT32: 1e-4, FLOAT64: 1e-8}
_MOST_ITERATIONS, _MOST_STEPS_OF_A_RULE = 2_000, 20_000


@record
class Options:
    """The solvers' parameters, checked. `for_rows` fills in those that depend on the data."""

    count: int = 0  # of components, or 0 for all
    share: float = 0  # of the variance to explain, or 0 to go by the count
    cut: int | str | None = None  # 0 or "mle", which drop components after the solve
    gap_rank: int = 0  # of the model that fills gaps, or 0 to choose it
    solver: Solver = Solver.auto
    tol: float = 0  # 0 stands for the default of the data's dtype
    max_iter: int = _MOST_ITERATIONS
    fixed_iterations: bool = False  # whether to run all of max_iter
    step: Step = Step.adaptive
    rate: float | None = None
    init: Array | None = None  # a starting vector in each row
    seed: int = 0
    memory: float | None = None  # the bytes that the solver may take, if less than the process's
    singular_values: bool = False  # whether to resolve them all the way down to rounding
    progress: Callable[[int, float], None] | None = None  # of the iteration and the worst residual

    @classmethod
    def of(cls, model: Any) -> Self:
        """From the parameters of a `HebbianPCA`."""
        solver = _SOLVERS[check_choice("solver", model.solver, _SOLVERS)]
        step = _STEPS[check_choice("step", model.step, _STEPS)]
        count, share, cut = check_wanted(model.n_components)
        if cut is not None and getattr(model, "missing", None) == "model":
            raise ValueError(
                f"n_components={cut!r} needs complete rows. With missing='model', give a "
                "count or a share; or use missing='mean'."
            )
        tol, max_iter, rate = model.tol, model.max_iter, model.learning_rate
        tol = None if tol is None else check_real("tol", tol, high=1, include_low=True)
        rate = None if rate is None else check_real("learning_rate", rate)
        if max_iter is None:
            max_iter = _MOST_STEPS_OF_A_RULE if solver in _RULES else _MOST_ITERATIONS
        elif solver == Solver.auto and tol == 0:
            solver = Solver.lanczos
        if solver in (Solver.hebb, Solver.oja):
            if share or cut == "mle" or count > 1:
                raise ValueError(
                    f"solver={model.solver!r} finds one component, since all its neurons learn "
                    f"the same one; got n_components={model.n_components!r}. Use Sanger's rule, "
                    "solver='sanger', for more."
                )
            count = 1
        return cls(
            count=count,
            share=share,
            cut=cut,
            gap_rank=_check_gap_rank(getattr(model, "gap_rank", None), count),
            solver=solver,
            tol=tol or 0,
            max_iter=check_integer("max_iter", max_iter, 1),
            fixed_iterations=tol == 0,
            step=step,
            rate=rate,
            init=None if model.init is None else _check_init(model.init),
            seed=draw_seed(model.random_state),
        )

    @property
    def is_by_a_rule(self) -> bool:
        return self.solver in _RULES

    def check_width(self, n_features: int) -> None:
        """The checks that need not wait for the data to be read."""
        if self.count > n_features:
            raise ValueError(f"n_components={self.count} is more than n_features={n_features}.")
        if self.gap_rank > n_features:
            raise ValueError(f"gap_rank={self.gap_rank} is more than n_features={n_features}.")
        if self.init is not None:
            expected = (self.count or len(self.init), n_features)
            if self.init.shape != expected:
                raise ValueError(f"init must have shape {expected}; got {self.init.shape}.")

    def for_rows(self, n_rows: int, n_features: int, dtype: np.dtype[Any]) -> Self:
        """With the count and the tolerance for data of this shape, and results of this dtype."""
        count = self.count or min(n_rows, n_features)
        if count > n_rows:
            raise ValueError(f"n_components={count} is more than n_samples={n_rows}.")
        if self.cut == "mle" and n_rows < n_features:
            raise ValueError(
                "n_components='mle' is only supported if n_samples >= n_features; X has "
                f"{n_rows} rows and {n_features} columns. Give a share, or see "
                "analysis.parallel_analysis."
            )
        if self.init is not None and len(self.init) > count:
            raise ValueError(f"init has {len(self.init)} rows, for {count} components.")
        if self.count and self.tol:
            return self
        # `replace` takes several times as long, which shows in a small fit.
        fields: dict[str, Any] = {"count": count, "tol": self.tol or _DEFAULT_TOL[dtype]}
        return type(self)(**vars(self) | fields)


def with_progress_bar(options: Options, *, shown: bool) -> AbstractContextManager[Options]:
    """The options, with a `progress` that draws a bar if it is `shown`."""
    return _drawing_a_bar(options) if shown else nullcontext(options)


@contextmanager
def _drawing_a_bar(options: Options) -> Iterator[Options]:
    with tqdm(total=options.max_iter if options.fixed_iterations else None, desc="PCA") as bar:

        def advance(iteration: int, residual: float) -> None:
            bar.set_postfix_str(f"residual {residual:.1e}", refresh=False)
            bar.update(max(iteration - bar.n, 0))

        yield replace(options, progress=advance)


def check_wanted(value: Any) -> tuple[int, float, int | str | None]:
    """`n_components` as the count, the share and the cut of `Options`."""
    if isinstance(value, str) and value == "mle":
        return 0, 0, "mle"
    if is_integer(value) and value == 0:
        return 1, 0, 0  # the solvers find at least one
    try:
        count, share = check_components(value)
    except ValueError:
        raise ValueError(
            "n_components must be an integer from 0, a share of the variance in (0, 1), 'mle' or "
            f"None; got {value!r}."
        ) from None
    return count or 0, share, None


def _check_gap_rank(value: Any, count: int) -> int:
    rank = 0 if value is None else check_integer("gap_rank", value, 1)
    if 0 < rank < count:
        raise ValueError(
            f"gap_rank={rank} is less than n_components={count}, so the fills would lack some of "
            "the components. Raise it, or use gap_rank=None."
        )
    return rank


def _check_init(init: Any) -> Array:
    try:
        rows: Array = np.asarray(check_rows(to_host(init)), np.float64)
    except ValueError as error:
        raise ValueError(f"init must be a dense k×n array of numbers. {error}") from error
    sizes = np.abs(rows).max(axis=1)
    if not len(rows) or not ((sizes > 1e-30) & (sizes < 1e30)).all():
        raise ValueError("init must have finite, nonzero rows, between 1e-30 and 1e30 in size.")
    return rows
