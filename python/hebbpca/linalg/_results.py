"""Results that unpack as NumPy's do, and also say how accurate they are."""

from typing import Any, NamedTuple, Self

from hebbpca._common.stored_names import stored_as
from hebbpca._common.types import Array


class _Factors(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class _Eigenpairs(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class _WithResiduals:
    residuals: Array

    def _with_residuals(self, residuals: Array) -> Self:
        self.residuals = residuals
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


@stored_as("linalg.SVDResult")
class SVDResult(_Factors, _WithResiduals):
    """`U`, `S` and `Vh`. The attribute `residuals` has an entry for each singular value."""


@stored_as("linalg.EighResult")
class EighResult(_Eigenpairs, _WithResiduals):
    """`eigenvalues` and `eigenvectors`. The attribute `residuals` has an entry for each pair."""
