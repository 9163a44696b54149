"""The one call of the solvers."""

from typing import Any

from hebbpca import _core
from hebbpca._common.history import History
from hebbpca._common.memory import memory_limit
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Step
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.small_columns import with_small_columns_refined

_DEFAULT_RATE = {Step.adaptive: 0.1, Step.normalized: 0.01}
_SMALLEST_TOL = 1e-100  # so that dividing by it cannot overflow
_HARMFUL_TO_A_SINGULAR_VALUE = 1e-8  # of σ²: the default tol, where a variance takes 1e-5


# Tests set this to force a plan that the planner takes only on large inputs. It is the bits of the
# roughest arithmetic (16, 32 or 64), and whether Lanczos's basis may drift from orthogonal.
forced_plan: tuple[int, bool] | None = None


@record
class Known:
    """What is known of an operator beforehand. See `Request` in cpp/solvers/problem.hpp."""

    trace: float = 1
    rank: int | None = None
    diagonal: Array | None = None
    spreads: Array | None = None
    resolution: Array | None = None
    is_trace_known: bool = True
    is_definite: bool = True
    roundoff: float | None = None


def solve(operator: Any, options: Options, known: Known, n_threads: int) -> Report:
    """The leading eigenpairs. `options` must have a count and a tolerance."""
    request = _core.Request()
    for name, value in vars(known).items():
        if value is not None:
            setattr(request, name, value)
    request.count, request.share = options.count, options.share
    request.tol = max(options.tol, _SMALLEST_TOL)
    if options.singular_values:
        request.harmful_share = _HARMFUL_TO_A_SINGULAR_VALUE
    request.max_iter, request.fixed_iterations = options.max_iter, options.fixed_iterations
    if options.is_by_a_rule:
        # The plain step's default, 1/(2 tr S), is below 1/λ1.
        default_rate = _DEFAULT_RATE.get(options.step, 0.5 / (known.trace or 1))
        request.step, request.learning_rate = options.step, options.rate or default_rate
    request.memory, request.seed = options.memory or memory_limit(), options.seed
    if options.progress is not None:
        request.progress = options.progress
    if forced_plan is not None:
        request.force_plan(*forced_plan)
    init = None if options.init is None else options.init[: options.count].T
    found = _core.solve(operator, options.solver, request, init, n_threads)
    found.update(solver=found["solver"].name, history=History(*found["history"]))
    report = Report(**found)
    if known.diagonal is None or options.singular_values or options.fixed_iterations:
        return report
    return with_small_columns_refined(report, operator, known.diagonal, options.tol, n_threads)
