"""Records real counts, and scanpy's results for them. It needs the group `benchmark`.

PYTHONPATH=.:tests python tests/cells/data/record.py
"""

import anndata
import numpy as np
import scanpy

from benchmarks.cells import real_cells
from count_oracle import DATA, RECIPES


def scanpys_results(adata, n_top_genes=None, normalize=False, log1p=False, **scaling):
    if normalize:
        scanpy.pp.normalize_total(adata, target_sum=None if normalize is True else normalize)
    if log1p:
        scanpy.pp.log1p(adata)
    genes = np.ones(adata.n_vars, bool)
    if n_top_genes:
        scanpy.pp.highly_variable_genes(adata, n_top_genes=n_top_genes)
        genes = adata.var["highly_variable"].to_numpy()
    if scaling:
        scanpy.pp.scale(adata, max_value=scaling.get("max_value"))
    scanpy.pp.pca(adata, 5)
    return {
        "genes": genes,
        "scores": adata.obsm["X_pca"],
        "variance": adata.uns["pca"]["variance"],
        "variance_ratio": adata.uns["pca"]["variance_ratio"],
    }


def main():
    X, names = real_cells()
    X, names = X[:200, ::6], names[::6]
    np.savez_compressed(
        DATA / "counts.npz", by_gene=X.T.toarray().astype(np.uint16), names=names.astype("S")
    )
    results = {
        f"{name}_{key}": value
        for name, recipe in RECIPES.items()
        for key, value in scanpys_results(anndata.AnnData(X.copy()), **recipe).items()
    }
    np.savez_compressed(DATA / "scanpy.npz", **results)


if __name__ == "__main__":
    main()
