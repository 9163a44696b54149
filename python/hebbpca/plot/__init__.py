"""Plots of fitted models. Each draws on `ax` (or `fig`), or on a new one, and returns it."""

from hebbpca._common.extras import needs_extra

with needs_extra("plot"):
    import matplotlib  # noqa: F401

from hebbpca.plot._components import components, spectrum
from hebbpca.plot._convergence import comparison, convergence
from hebbpca.plot._learning_curves import learning_curves
from hebbpca.plot._outliers import outliers
from hebbpca.plot._scores import biplot, scores
from hebbpca.plot._weights import weights

__all__ = [
    "biplot",
    "comparison",
    "components",
    "convergence",
    "learning_curves",
    "outliers",
    "scores",
    "spectrum",
    "weights",
]
