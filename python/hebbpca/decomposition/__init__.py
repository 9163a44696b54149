"""scikit-learn's PCA classes, with its arguments and meanings, on hebbpca's solvers."""

from hebbpca.decomposition._incremental import IncrementalPCA
from hebbpca.decomposition._kernel_pca.estimator import KernelPCA
from hebbpca.decomposition._pca import PCA
from hebbpca.decomposition._truncated_svd import TruncatedSVD

__all__ = ["PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD"]
