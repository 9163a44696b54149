"""PCA of single-cell counts, with scanpy's preprocessing done while they are read."""

from hebbpca.cells._annotate import pca
from hebbpca.cells._estimator import CountPCA

__all__ = ["CountPCA", "pca"]
