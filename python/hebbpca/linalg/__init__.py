"""The largest singular values and eigenvalues of any matrix, in place of SciPy's svds and eigsh."""

from hebbpca.linalg._eigh import eigh
from hebbpca.linalg._svd import svd

__all__ = ["eigh", "svd"]
