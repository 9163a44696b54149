"""What an analyst asks of a PCA: what the components mean, how many are real, which rows stray."""

from hebbpca.analysis._cross_validation import cross_validation
from hebbpca.analysis._loadings import loadings
from hebbpca.analysis._monitor import Monitor
from hebbpca.analysis._outliers import outliers
from hebbpca.analysis._parallel import parallel_analysis
from hebbpca.analysis._promax import promax
from hebbpca.analysis._varimax import varimax

__all__ = [
    "Monitor",
    "cross_validation",
    "loadings",
    "outliers",
    "parallel_analysis",
    "promax",
    "varimax",
]
