"""Records real counts, and scanpy's results for them. It needs the group `benchmark`.

PYTHONPATH=.:tests python tests/cells/data/record.py
"""

import collections

import anndata
import numpy as np
import pandas as pd
import scanpy

from benchmarks.cells import real_cells
from count_oracle import DATA, RECIPES, real_obs


def scanpys_results(adata, **recipe):
    recipe = collections.defaultdict(lambda: None, recipe)
    normalize, flavor, theta = recipe["normalize"], recipe["flavor"], recipe["theta"] or 100
    choice = {key: recipe[key] for key in ("n_top_genes", "batch_key")}
    if flavor == "pearson_residuals":
        scanpy.experimental.pp.highly_variable_genes(adata, **choice, theta=theta)
    elif flavor:
        scanpy.pp.highly_variable_genes(adata, **choice, flavor=flavor)
    if normalize and normalize != "pearson":
        scanpy.pp.normalize_total(adata, target_sum=None if normalize is True else normalize)
    if recipe["log1p"]:
        scanpy.pp.log1p(adata)
    if recipe["n_top_genes"] and not flavor:
        scanpy.pp.highly_variable_genes(adata, **choice)

    genes = np.asarray(adata.var.get("highly_variable", np.ones(adata.n_vars, bool)))
    # Of the chosen genes' columns alone, to keep the file small.
    var = {f"var_{name}": column.to_numpy()[genes] for name, column in adata.var.items()}
    adata = adata[:, genes].copy()
    if normalize == "pearson":
        scanpy.experimental.pp.normalize_pearson_residuals(adata, theta=theta)
    if recipe["regress_out"]:
        scanpy.pp.regress_out(adata, recipe["regress_out"])
    if recipe["scale"]:
        scanpy.pp.scale(adata, max_value=recipe["max_value"])
    scanpy.pp.pca(adata, 5, zero_center=recipe["zero_center"] is None, svd_solver="arpack")
    return var | {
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
    adata = anndata.AnnData(X, real_obs(X.toarray(), names), pd.DataFrame(index=names))
    adata.strings_to_categoricals()
    results = {
        f"{name}/{key}": value
        for name, recipe in RECIPES.items()
        for key, value in scanpys_results(adata.copy(), **recipe).items()
    }
    np.savez_compressed(DATA / "scanpy.npz", **results)


if __name__ == "__main__":
    main()
