"""Solvers side by side."""

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.parameters import check_choice
from hebbpca._common.types import Array
from hebbpca._core import Solver
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._storage import stored_as

_STEERING = ("tol", "max_iter", "step", "learning_rate", "init")


@stored_as("Outcome")
@dataclass(frozen=True)
class Outcome:
    """One solver's fit. The arrays have an entry for each component that it found."""

    model: HebbianPCA
    eigenvalue_error: Array  # relative to the exact eigenvalue
    angles: Array  # from the exact component, in degrees
    passes: int
    seconds: float


@stored_as("Comparison")
@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Mapping[str, Outcome]):
    """Each solver's outcome by its name, and the `exact` model that they are measured against."""

    outcomes: dict[str, Outcome]
    exact: HebbianPCA

    @property
    def models(self) -> dict[str, HebbianPCA]:
        return {name: outcome.model for name, outcome in self.items()}

    def __getitem__(self, solver: str) -> Outcome:
        return self.outcomes[solver]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    def __repr__(self) -> str:
        line = "{:<8} {:>10} {:>16} {:>11} {:>9} {:>9} {:>7} {:>8}".format
        heads = "components", "eigenvalue error", "angle (deg)", "residual", "converged"
        rows = [
            line(
                name,
                outcome.model.n_components_,
                f"{outcome.eigenvalue_error.max():.1e}",
                f"{outcome.angles.max():.1e}",
                f"{outcome.model.residuals_.max():.1e}",
                "yes" if outcome.model.converged_ else "no",
                outcome.passes,
                f"{outcome.seconds:.3f}",
            )
            for name, outcome in self.items()
        ]
        return "\n".join([line("solver", *heads, "passes", "seconds"), *rows])


def compare(
    X: Any,
    n_components: int | float | None,
    *,
    solvers: Iterable[str] = ("hebb", "oja", "sanger", "lanczos", "exact"),
    sample_weight: Any = None,
    **options: Any,
) -> Comparison:
    """Fit each solver, and measure it against the exact answer.

    Hebb's and Oja's rules are asked for one component, which is all that they find.
    Where eigenvalues tie, any basis of their space is right, and the angles mean nothing.

    Parameters
    ----------
    X, sample_weight
        As in `HebbianPCA.fit`.
    options
        Other parameters of `HebbianPCA`, such as `scale` or `tol`. Those that steer the
        iterations do not apply to the exact answer.

    Returns
    -------
    A mapping from each solver to its `model`, `eigenvalue_error`, `angles`, `passes` and
    `seconds`. It prints as a table of the worst component's figures.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca import compare
    >>> result = compare(load_iris().data, 2, solvers=["oja", "sanger"])
    >>> bool(result["sanger"].angles.max() < 1e-4)
    True
    """
    solvers = [solvers] if isinstance(solvers, str) else solvers
    names = [check_choice("solver", name, Solver.__members__) for name in solvers]
    if n_components == 0:
        raise ValueError("n_components must be above 0 for there to be anything to compare; got 0.")
    if "solver" in options:
        raise TypeError("compare takes `solvers`, a list of names, and not `solver`.")
    shared = {name: value for name, value in options.items() if name not in _STEERING}
    exact = HebbianPCA(n_components, solver="exact", tol=1e-10, **shared)
    exact.fit(X, sample_weight=sample_weight)
    outcomes = {name: _outcome(X, sample_weight, name, options, exact) for name in names}
    return Comparison(outcomes, exact)


def _outcome(
    X: Any, sample_weight: Any, solver: str, options: dict[str, Any], exact: HebbianPCA
) -> Outcome:
    k = 1 if solver in ("hebb", "oja") else exact.n_components_
    if solver in ("hebb", "oja") and options.get("init") is not None:
        options = options | {"init": options["init"][:1]}
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # in the table
        model = HebbianPCA(k, solver=solver, **options).fit(X, sample_weight=sample_weight)
    seconds = time.perf_counter() - start

    truth = exact.explained_variance_[:k].astype(np.float64)
    error = np.abs(model.explained_variance_ - truth) / np.where(truth > 0, truth, truth[0] or 1)
    # The chord keeps the digits of a small angle, which a cosine loses.
    found, true = model.components_.astype(np.float64), exact.components_[:k]
    chord = np.minimum(np.linalg.norm(found - true, axis=1), np.linalg.norm(found + true, axis=1))
    return Outcome(model, error, np.degrees(2 * np.arcsin(chord / 2)), model.n_passes_, seconds)
