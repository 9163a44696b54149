"""`pca`, which leaves its results in an AnnData where scanpy looks for them."""

import warnings
from typing import Any

import numpy as np

from hebbpca.cells._estimator import CountPCA
from hebbpca.cells._opening import is_anndata

_VARIABLE = "highly_variable"
_FEW_GENES = 50  # with no more, scanpy's tools read X in place of the scores


def pca(
    adata: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    mask_var: Any = ...,
    key_added: str | None = None,
    **options: Any,
) -> CountPCA:
    """Fit a `CountPCA`, fill `adata` as `scanpy.pp.pca` does, and return the model.

    It writes obsm["X_pca"], varm["PCs"] and uns["pca"]; and with `n_top_genes`,
    var["highly_variable"]. X, the layers and any file stay as they are.

    Parameters
    ----------
    adata : AnnData
    n_comps : int, optional
        50 by default, or the short side less 1.
    layer : str, optional
        The layer to read in place of X.
    mask_var : str, boolean mask or None
        The genes to use: a column of `adata.var`, a mask, or None for all. By default it is
        "highly_variable" if there is such a column, unless `genes` or `n_top_genes` is given.
    key_added : str, optional
        One name for the results in obsm, varm and uns.
    **options
        The other parameters of `CountPCA`, such as `normalize`, `log1p` and `scale`.
    """
    if not is_anndata(adata):
        raise TypeError(
            f"pca fills an AnnData; got a {type(adata).__name__}. For a matrix or a file, use "
            "CountPCA(...).fit_transform."
        )
    if adata.isbacked and adata.is_view:
        raise ValueError(
            "A view of a backed AnnData cannot hold results. Use CountPCA(...).fit_transform, or "
            "call to_memory() first."
        )
    if key_added is not None and not isinstance(key_added, str):
        raise ValueError(f"key_added must be a string or None; got {key_added!r}.")
    chooses_genes = options.get("n_top_genes") is not None
    has_genes = options.get("genes") is not None
    if mask_var is ...:
        uses_column = _VARIABLE in adata.var.columns and not (chooses_genes or has_genes)
        mask_var = _VARIABLE if uses_column else None
    if mask_var is not None:
        if has_genes:
            raise ValueError("Choose the genes with mask_var or with genes, not with both.")
        options["genes"] = _mask_from(mask_var, adata)

    model = CountPCA(n_comps, layer=layer, **options)
    scores = np.asarray(model.fit_transform(adata), np.float32)
    is_processed = model.normalize or model.log1p or model.scale or layer is not None
    if is_processed and adata.n_vars <= _FEW_GENES and key_added is None:
        warnings.warn(
            f"With {_FEW_GENES} genes or fewer, scanpy's pp.neighbors reads adata.X, which these "
            "steps have not changed, and not the scores. Give it use_rep='X_pca'.",
            UserWarning,
            stacklevel=2,
        )

    scores_key, loadings_key, key = (
        ("X_pca", "PCs", "pca") if key_added is None else [key_added] * 3
    )
    adata.obsm[scores_key] = scores
    adata.varm[loadings_key] = model.components_.T.copy()
    if chooses_genes:
        adata.var[_VARIABLE], mask_var = model.genes_.copy(), _VARIABLE
    elif options.get("genes") is not None and not isinstance(mask_var, str):
        mask_var = model.genes_.copy()
    params = {
        "zero_center": True,
        "use_highly_variable": isinstance(mask_var, str) and mask_var == _VARIABLE,
        "mask_var": mask_var,
    }
    adata.uns[key] = {
        "params": params if layer is None else params | {"layer": layer},
        "variance": model.explained_variance_.copy(),
        "variance_ratio": model.explained_variance_ratio_.copy(),
    }
    return model


def _mask_from(mask_var: Any, adata: Any) -> Any:
    if not isinstance(mask_var, str):
        return mask_var
    if mask_var not in adata.var.columns:
        raise ValueError(
            f"mask_var={mask_var!r} is no column of adata.var, which has {list(adata.var.columns)}."
        )
    mask = np.array(np.asarray(adata.var[mask_var]).tolist())
    if mask.dtype != bool:
        raise ValueError(f"adata.var[{mask_var!r}] must hold only True and False.")
    return mask
