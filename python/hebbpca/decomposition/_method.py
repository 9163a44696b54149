"""From the method that scikit-learn's arguments name to a fit that is as accurate."""

from typing import Any

from sklearn.exceptions import ConvergenceWarning

from hebbpca._common.inputs import FLOAT32
from hebbpca._common.parameters import (
    check_choice,
    check_integer,
    check_real,
    draw_seed,
    is_integer,
)
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import Moments
from hebbpca._pca.fitting import fit
from hebbpca._pca.framing import Framing
from hebbpca._pca.options import Options, check_wanted
from hebbpca._rows import Rows
from hebbpca.decomposition._dtypes import model_dtype

# The residuals that stand for "to rounding": about a hundred roundings in float32, which its own
# arithmetic still reaches, and in float64 the residual that the exact solver asks of itself.
_FINEST_FLOAT32, _FINEST_FLOAT64 = 1e-5, 1e-12
# Most of scikit-learn's methods ignore `tol`, so a careless value must not spoil the answer.
_COARSEST = 1e-3


@record
class Solved:
    attributes: dict[str, Any]  # as in `HebbianPCA`
    quality: dict[str, Any]  # `residuals_` and `converged_`
    variances: Array  # in float64
    vectors: Array


@record
class Method:
    name: str
    tol: float = 0
    random_state: Any = None

    @classmethod
    def of(cls, model: Any, name: str) -> "Method":
        """Checks the arguments that `PCA` and `TruncatedSVD` share, used here or not."""
        check_integer("n_oversamples", model.n_oversamples, 1)
        normalizers = ("auto", "QR", "LU", "none")
        check_choice("power_iteration_normalizer", model.power_iteration_normalizer, normalizers)
        return cls(name, check_real("tol", model.tol, include_low=True), model.random_state)

    def check_count(self, count: Any, most: int) -> None:
        """What the named method could not do is refused, in the words that its users know."""
        given, limit = f"n_components={count!r}", f"min(n_samples, n_features)={most}"
        if self.name not in ("arpack", "randomized"):
            if is_integer(count) and count > most:
                raise ValueError(
                    f"{given} must be between 0 and {limit} with svd_solver='full', and no other "
                    "method finds more."
                )
            return
        if isinstance(count, str):
            raise ValueError(f"{given} cannot be a string with svd_solver={self.name!r}.")
        if not (is_integer(count) and 1 <= count <= most):
            raise ValueError(f"{given} must be between 1 and {limit} with {self.name!r}.")
        if self.name == "arpack" and count == most:
            raise ValueError(
                f"{given} must be strictly less than {limit} with svd_solver='arpack'."
            )

    def solve(
        self, rows: Rows, moments: Moments, count: Any, n_threads: int, *, center: bool = True
    ) -> Solved:
        """Variances are divided by N − 1 if the rows are centred, and by N if not."""
        dtype = model_dtype(rows)
        options = Options(
            *check_wanted(count),
            tol=self.residual(dtype),
            seed=self.seed(),
            singular_values=not center,
        )
        options.check_width(rows.n_features)
        options = options.for_rows(moments.rows, rows.n_features, dtype)
        framing = Framing(center=center, ddof=int(center))
        found = fit(rows, moments, framing, options, n_threads)
        report = found.report
        if not report.converged:
            message = (
                f"Not every component is certain to a residual of {options.tol:g}; see residuals_."
            )
            if found.unresolved is not None:
                message = f"{found.unresolved.message(None)} {message}"
            warn(message, ConvergenceWarning)
        return Solved(
            found.attributes(dtype),
            {"residuals_": report.residuals, "converged_": report.converged},
            report.values * found.seen.variance_unit,
            report.vectors,
        )

    def seed(self) -> int:
        """With no seed, scikit-learn's exact methods repeat, and leave NumPy's generator alone."""
        return draw_seed(0 if self.random_state is None else self.random_state)

    def residual(self, dtype: Any) -> float:
        """0 is the default of `HebbianPCA`, far finer than scikit-learn's randomized method."""
        finest = _FINEST_FLOAT32 if dtype == FLOAT32 else _FINEST_FLOAT64
        if self.name in ("full", "covariance_eigh") or (self.name == "arpack" and self.tol == 0):
            return finest
        return 0 if self.tol == 0 else min(max(self.tol, _FINEST_FLOAT64), _COARSEST)
