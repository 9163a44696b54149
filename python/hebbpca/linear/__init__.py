"""Linear networks, whose optimum is PCA or least squares, and the landscape of their loss."""

from hebbpca.linear._autoencoder import LinearAutoencoder
from hebbpca.linear._collapse import collapse
from hebbpca.linear._landscape import LossLandscape
from hebbpca.linear._regression import ReducedRankRegression

__all__ = ["LinearAutoencoder", "LossLandscape", "ReducedRankRegression", "collapse"]
