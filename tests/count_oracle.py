"""Real single-cell counts, and the PCA of any counts in plain NumPy."""

from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "cells" / "data"
USUAL = {"normalize": 1e4, "log1p": True, "scale": True, "max_value": 10}
# scanpy's results for these are recorded in DATA.
RECIPES = {
    "usual": USUAL | {"n_top_genes": 300},
    "tight": USUAL | {"n_top_genes": 500, "max_value": 1},
    "median": {"normalize": True, "log1p": True, "n_top_genes": 200},
    "unclipped": {"log1p": True, "n_top_genes": 400, "scale": True},
    "all_genes": {"normalize": True},
}


def real_counts():
    """200 cells × 5,465 genes, and the genes' names."""
    with np.load(DATA / "counts.npz") as stored:
        return np.ascontiguousarray(stored["by_gene"].T, np.float32), stored["names"].astype(str)


def prepared(X, genes=None, normalize=False, log1p=False, scale=False, max_value=None, new=None):
    """The centred matrix whose PCA is wanted; or `new` cells, treated as X's were."""
    X = np.asarray(X, np.float64)
    totals = X.sum(axis=1)
    target = np.median(totals[totals > 0]) if normalize is True else normalize

    def logged(counts):
        if normalize:
            sums = counts.sum(axis=1, keepdims=True)
            counts = counts * target / np.where(sums > 0, sums, 1)
        counts = counts if genes is None else counts[:, genes]
        return np.log1p(counts) if log1p else counts

    Y = logged(X)
    mean, deviation = Y.mean(axis=0), Y.std(axis=0, ddof=1)
    divisors = np.where(scale & (deviation > 1e-12 * np.abs(mean)), deviation, 1)
    bound = max_value or np.inf
    Z = ((Y - mean) / divisors).clip(-bound, bound)
    seen = Z if new is None else ((logged(new.astype(float)) - mean) / divisors).clip(-bound, bound)
    return seen - Z.mean(axis=0)


def assert_is_the_pca_of(Z, model, scores, tolerance=1e-5):
    k, V = model.n_components_, model.components_[:, model.genes_].T
    variances = np.linalg.svd(Z, compute_uv=False)[:k] ** 2 / (len(Z) - 1)
    largest = max(variances[0], 1e-9)
    np.testing.assert_allclose(model.explained_variance_, variances, atol=tolerance * largest)
    np.testing.assert_allclose(scores, Z @ V, atol=10 * tolerance * largest**0.5)
    np.testing.assert_allclose(np.var(Z @ V, axis=0, ddof=1), variances, atol=tolerance * largest)
    assert not model.components_[:, ~model.genes_].any()
