"""From HebbianPCA's parameters to a request to the solvers, and from a miss to its remedy."""

from numbers import Integral
from typing import Any

import numpy as np

from hebbpca import _core
from hebbpca._common.inputs import FLOAT32, FLOAT64, check_rows
from hebbpca._common.memory import memory_limit
from hebbpca._common.parameters import (
    check_choice,
    check_components,
    check_integer,
    check_real,
    draw_seed,
)
from hebbpca._common.types import Array
from hebbpca._core import Solver, Step
from hebbpca._pca.minka import likeliest_count
from hebbpca._pca.standardization import Standardization
from hebbpca._rows.opening import to_host

_RULES = (Solver.hebb, Solver.oja, Solver.sanger)
_DEFAULT_TOL = {FLOAT32: 1e-4, FLOAT64: 1e-8}
_DEFAULT_RATE = {Step.adaptive: 0.1, Step.normalized: 0.01}


class Options:
    """The solver's parameters, checked before any data are read."""

    def __init__(self, model: Any) -> None:
        self.solver = Solver[check_choice("solver", model.solver, Solver.__members__)]
        self.step = Step[check_choice("step", model.step, Step.__members__)]
        self.count, self.share = check_wanted(model.n_components)
        # The solvers find at least one component, and "mle" needs them all. `kept` cuts them.
        self.cut = model.n_components if model.n_components in (0, "mle") else None
        if self.cut is not None and getattr(model, "missing", None) == "model":
            raise ValueError(
                f"n_components={self.cut!r} needs complete rows. With missing='model', give a "
                "count or a share; or use missing='mean'."
            )
        tol, max_iter, rate = model.tol, model.max_iter, model.learning_rate
        self.tol = None if tol is None else check_real("tol", tol, high=1, include_low=True)
        self.rate = None if rate is None else check_real("learning_rate", rate)
        self.max_iter = 20_000 if self.solver in _RULES else 2_000
        if max_iter is not None:
            self.max_iter = check_integer("max_iter", max_iter, 1)
        if self.solver == Solver.auto and self.tol == 0 and max_iter is not None:
            self.solver = Solver.lanczos
        if self.solver in (Solver.hebb, Solver.oja):
            if self.share or self.cut == "mle" or (self.count or 1) > 1:
                raise ValueError(
                    f"solver={model.solver!r} finds one component, since all its neurons learn "
                    f"the same one; got n_components={model.n_components!r}. Use Sanger's rule, "
                    "solver='sanger', for more."
                )
            self.count = 1
        self.init = None if model.init is None else _check_init(model.init)
        self.seed = draw_seed(model.random_state)

    def check_width(self, n_features: int) -> None:
        if self.count is not None and self.count > n_features:
            raise ValueError(f"n_components={self.count} is more than n_features={n_features}.")
        if self.init is not None:
            expected = (self.count or len(self.init), n_features)
            if self.init.shape != expected:
                raise ValueError(f"init must have shape {expected}; got {self.init.shape}.")

    def request(self, n_rows: int, frame: Standardization, dtype: np.dtype[Any]) -> _core.Request:
        request = _core.Request()
        request.count = self.count or min(n_rows, len(frame.chosen(frame.mean)))
        if request.count > n_rows:
            raise ValueError(f"n_components={self.count} is more than n_samples={n_rows}.")
        if self.cut == "mle" and n_rows < (n := len(frame.chosen(frame.mean))):
            raise ValueError(
                "n_components='mle' is only supported if n_samples >= n_features; X has "
                f"{n_rows} rows and {n} columns. Give a share, or see analysis.parallel_analysis."
            )
        if self.init is not None and len(self.init) > request.count:
            raise ValueError(f"init has {len(self.init)} rows, for {request.count} components.")
        request.share = self.share
        request.trace = frame.trace
        request.rank = min(n_rows - int(frame.centre.any()), int(frame.takes_part.sum()))
        request.tol = max(self.tol or _DEFAULT_TOL[dtype], 1e-100)
        request.max_iter = self.max_iter
        request.fixed_iterations = self.tol == 0
        request.step = self.step
        request.learning_rate = self._rate_in(frame)
        request.memory = memory_limit()
        request.seed = self.seed
        return request

    def kept(self, report: "_core._Report", frame: Standardization) -> "_core._Report":
        """The report, without the components that n_components=0 or "mle" leaves out."""
        if self.cut is None:
            return report
        values, (iterations, passes, estimates, residuals) = report["values"], report["history"]
        k = likeliest_count(values, frame.weight) if self.cut == "mle" else 0
        return {
            **report,
            "values": values[:k],
            "vectors": report["vectors"][:, :k],
            "residuals": report["residuals"][:k],
            "unexplained": report["unexplained"] + float(values[k:].sum()),
            "converged": report["converged"] or k == 0,
            "history": (iterations, passes, estimates[:, :k], residuals[:, :k]),
        }

    def _rate_in(self, frame: Standardization) -> float:
        if self.step != Step.plain:
            return self.rate or _DEFAULT_RATE[self.step]
        # W += η·CW, and C = variance_unit · ZᵀZ. The default, 1/(2 tr C), is below 1/λ1.
        return self.rate * frame.variance_unit if self.rate else 0.5 / (frame.trace or 1)

    def explain_miss(self, report: "_core._Report", tol: float, names: Array | None = None) -> str:
        if (column := report["blurring_column"]) is not None:
            return explain_blur(column, names)
        worst = int(report["residuals"].argmax())
        if report["residuals"][worst] > tol:
            fault = f"component {worst} has a residual of {report['residuals'][worst]:.2g}"
        else:
            fault = "the vectors found may not be the leading components"
        if report["solver"] == Solver.exact:
            remedy = "Raise tol, which is near the limit of float64 for these data."
        elif report["solver"] == Solver.lanczos:
            remedy = "Raise max_iter or tol, or use solver='exact'."
        elif self.step == Step.adaptive:
            remedy = "Raise max_iter or tol, or use solver='auto'."
        else:
            remedy = "Lower learning_rate and raise max_iter, or use step='adaptive'."
        return (
            f"solver={report['solver'].name!r} did not reach tol={tol:g} in "
            f"{report['iterations']} iterations: {fault}. {remedy}"
        )


def check_wanted(value: Any) -> tuple[int | None, float]:
    """`n_components` as the count and the share to solve for. See `check_components`."""
    if isinstance(value, str) and value == "mle":
        return None, 0
    if isinstance(value, Integral) and not isinstance(value, bool) and value == 0:
        return 1, 0
    try:
        return check_components(value)
    except ValueError:
        raise ValueError(
            "n_components must be an integer from 0, a share of the variance in (0, 1), 'mle' or "
            f"None; got {value!r}."
        ) from None


def explain_blur(column: int, names: Array | None) -> str:
    name = column if names is None else repr(names[column])
    return (
        f"Column {name} varies so much more than the others that rounding blurs the small "
        "variances, and it nearly repeats other columns, so it cannot be taken out exactly. "
        "Use scale=True, put it in larger units, or drop it."
    )


def _check_init(init: Any) -> Array:
    try:
        rows: Array = np.asarray(check_rows(to_host(init)), np.float64)
    except ValueError as error:
        raise ValueError(f"init must be a dense k×n array of numbers. {error}") from error
    sizes = np.abs(rows).max(axis=1)
    if not len(rows) or not ((sizes > 1e-30) & (sizes < 1e30)).all():
        raise ValueError("init must have finite, nonzero rows, between 1e-30 and 1e30 in size.")
    return rows
