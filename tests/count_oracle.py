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
    "seurat_by_batch": USUAL | {"n_top_genes": 200, "batch_key": "batch"},
    "v3": USUAL | {"n_top_genes": 300, "flavor": "seurat_v3"},
    "v3_regressed": USUAL
    | {"n_top_genes": 180, "flavor": "seurat_v3", "batch_key": "batch"}
    | {"regress_out": ["total", "ribosomal"]},
    "v3_paper": USUAL | {"n_top_genes": 200, "flavor": "seurat_v3_paper", "batch_key": "batch"},
    "category": USUAL | {"n_top_genes": 100, "regress_out": "batch", "max_value": 1.5},
    "pearson": {"normalize": "pearson", "n_top_genes": 300, "flavor": "pearson_residuals"},
    "pearson_by_batch": {"normalize": "pearson", "n_top_genes": 200, "flavor": "pearson_residuals"}
    | {"batch_key": "batch", "theta": 1000},
    "uncentred": {"normalize": True, "log1p": True, "n_top_genes": 200, "zero_center": False},
}


def real_counts():
    """200 cells × 5,465 genes, and the genes' names."""
    with np.load(DATA / "counts.npz") as stored:
        return np.ascontiguousarray(stored["by_gene"].T, np.float32), stored["names"].astype(str)


def real_obs(X, names):
    """Covariates of those cells. The two batches are made up, and are interleaved."""
    total = X.sum(axis=1, dtype=np.float64)
    return {
        "batch": np.where(np.arange(len(X)) % 5 < 3, "b", "a"),
        "total": total,
        "ribosomal": 100 * X[:, np.char.startswith(names, "RP")].sum(axis=1) / total,
    }


def hard_counts(rng, n_cells=60, n_genes=12):
    """With an empty cell, and an empty, a full, a nearly full and a one-cell gene."""
    X = rng.poisson(rng.uniform(0.1, 2, n_genes), (n_cells, n_genes)).astype(float)
    X[:, 1], X[:, 3] = 0, 0
    X[:, 2], X[1:, 4], X[2, 3] = X[:, 2] + 500, 40, 70_000
    X[5] = 0
    return X


def prepared(
    X,
    genes=None,
    normalize=False,
    log1p=False,
    scale=False,
    max_value=None,
    theta=100,
    new=None,
    design=None,
    new_design=None,
):
    """The centred matrix whose PCA is wanted; or `new` cells, treated as X's were.

    `design` has the covariates to regress out, in columns of numbers.
    """
    X = np.asarray(X, np.float64)
    genes = slice(None) if genes is None else genes
    totals = X.sum(axis=1)
    target = np.median(totals[totals > 0]) if normalize is True else normalize

    def normalized(counts):
        if normalize == "pearson":
            mu = np.outer(counts[:, genes].sum(axis=1), X[:, genes].sum(axis=0) / X[:, genes].sum())
            residuals = (counts[:, genes] - mu) / np.sqrt(np.where(mu, mu + mu**2 / theta, np.inf))
            return residuals.clip(-(len(X) ** 0.5), len(X) ** 0.5)
        if normalize:
            sums = counts.sum(axis=1, keepdims=True)
            counts = counts * target / np.where(sums > 0, sums, 1)
        return np.log1p(counts[:, genes]) if log1p else counts[:, genes]

    Y, Y_new = normalized(X), normalized(X if new is None else new.astype(float))
    size = np.abs(Y).max(axis=0)
    if design is not None:
        C, C_new = (
            np.column_stack([np.ones(len(D)), D])
            for D in (design, design if new is None else new_design)
        )
        B = np.linalg.lstsq(C, Y, rcond=1e-10)[0]
        Y, Y_new = Y - C @ B, Y_new - C_new @ B
    mean, deviation = Y.mean(axis=0), Y.std(axis=0, ddof=1)
    divisors = np.where(scale & (deviation > 1e-12 * size), deviation, 1)
    bound = max_value or np.inf
    Z, Z_new = (((values - mean) / divisors).clip(-bound, bound) for values in (Y, Y_new))
    return Z_new - Z.mean(axis=0)


def assert_is_the_pca_of(Z, model, scores, tolerance=1e-5):
    k, V = model.n_components_, model.components_[:, model.genes_].T
    variances = np.linalg.svd(Z, compute_uv=False)[:k] ** 2 / (len(Z) - 1)
    largest = max(variances[0], 1e-9)
    np.testing.assert_allclose(model.explained_variance_, variances, atol=tolerance * largest)
    np.testing.assert_allclose(scores, Z @ V, atol=10 * tolerance * largest**0.5)
    np.testing.assert_allclose(np.var(Z @ V, axis=0, ddof=1), variances, atol=tolerance * largest)
    assert not model.components_[:, ~model.genes_].any()
