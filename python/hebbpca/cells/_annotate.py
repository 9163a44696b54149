"""`pca`, which leaves its results in an AnnData where scanpy looks for them."""

from typing import Any

import numpy as np

from hebbpca._common.parameters import check_choice, check_flag
from hebbpca._common.warn import warn
from hebbpca.cells._estimator import CountPCA
from hebbpca.cells._opening import is_anndata
from hebbpca.cells._variable_genes import CHOSEN, flavor_of

_FEW_GENES = 50  # with no more, scanpy's tools read X in place of the scores
_SCANPYS_SOLVERS = "auto", "arpack", "covariance_eigh", "full", "lobpcg", "randomized", "tsqr"


def pca(
    adata: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    mask_var: Any = ...,
    key_added: str | None = None,
    use_highly_variable: bool | None = None,
    dtype: Any = "float32",
    copy: bool = False,
    svd_solver: str | None = None,
    chunked: bool = False,
    chunk_size: int | None = None,
    return_info: bool = False,
    **options: Any,
) -> Any:
    """Fit a `CountPCA`, fill `adata` as `scanpy.pp.pca` does, and return the model.

    It writes obsm["X_pca"], varm["PCs"] and uns["pca"]; and with `n_top_genes`, what
    `highly_variable_genes` writes to `var` and uns["hvg"]. X, the layers and any file stay as they
    are, and after an error so does all of `adata`.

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
    use_highly_variable : bool, optional
        scanpy's older way to say mask_var="highly_variable", or None.
    dtype : dtype
        That of the scores.
    copy : bool
        Whether to fill a copy of `adata`, and return that in place of the model, as scanpy does.
    svd_solver, chunked, chunk_size, return_info
        Accepted for calls that were written for scanpy. They change nothing.
    **options
        The other parameters of `CountPCA`, such as `normalize`, `regress_out` and `zero_center`.
    """
    _check_target(adata, copies=check_flag("copy", copy))
    if key_added is not None and not isinstance(key_added, str):
        raise ValueError(f"key_added must be a string or None; got {key_added!r}.")
    if svd_solver is not None:
        check_choice("svd_solver", svd_solver, _SCANPYS_SOLVERS)
    if np.dtype(dtype).kind != "f":
        raise ValueError(f"dtype must be a floating-point type; got {dtype!r}.")
    mask_var = _mask_var(adata, mask_var, use_highly_variable, options)
    if mask_var is not None:
        options["genes"] = _mask_from(mask_var, adata)

    model = CountPCA(n_comps, layer=layer, **options)
    scores, gene_table = model._fit_and_score(adata)
    if adata.n_vars <= _FEW_GENES and key_added is None and _changes_values(model):
        warn(
            f"With {_FEW_GENES} genes or fewer, scanpy's pp.neighbors reads adata.X, which these "
            "steps have not changed, and not the scores. Give it use_rep='X_pca'."
        )

    adata = adata.copy() if copy else adata
    _write_components(adata, model, scores.astype(dtype, copy=False), mask_var, key_added)
    if gene_table:
        for name, values in gene_table.items():
            adata.var[name] = values
        adata.uns["hvg"] = {"flavor": flavor_of(model)}
    return adata if copy else model


def _check_target(adata: Any, *, copies: bool) -> None:
    if not is_anndata(adata):
        raise TypeError(
            f"pca fills an AnnData; got a {type(adata).__name__}. For a matrix or a file, use "
            "CountPCA(...).fit_transform."
        )
    if adata.isbacked and (adata.is_view or copies):
        raise ValueError(
            f"A {'view' if adata.is_view else 'copy'} of a backed AnnData cannot hold results. Use "
            "CountPCA(...).fit_transform, or call to_memory() first."
        )


def _mask_var(adata: Any, given: Any, use_highly_variable: Any, options: dict[str, Any]) -> Any:
    """`mask_var`, with its default resolved."""
    has_genes = options.get("genes") is not None
    if use_highly_variable is not None:
        if given is not ...:
            raise ValueError("Give mask_var or use_highly_variable, not both.")
        given = CHOSEN if check_flag("use_highly_variable", use_highly_variable) else None
    if given is ...:
        chooses_genes = has_genes or options.get("n_top_genes") is not None
        return CHOSEN if CHOSEN in adata.var.columns and not chooses_genes else None
    if given is not None and has_genes:
        raise ValueError("Choose the genes with mask_var or with genes, not with both.")
    return given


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


def _changes_values(model: CountPCA) -> bool:
    others = model.layer is not None or model.regress_out is not None
    return bool(model.normalize or model.log1p or model.scale or others)


def _write_components(
    adata: Any, model: CountPCA, scores: Any, mask_var: Any, key_added: str | None
) -> None:
    if model.n_top_genes is not None:
        mask_var = CHOSEN
    elif model.genes is not None and not isinstance(mask_var, str):
        mask_var = model.genes_.copy()
    params = {
        "zero_center": bool(model.zero_center),
        "use_highly_variable": isinstance(mask_var, str) and mask_var == CHOSEN,
        "mask_var": mask_var,
    }
    adata.obsm["X_pca" if key_added is None else key_added] = scores
    adata.varm["PCs" if key_added is None else key_added] = model.components_.T.copy()
    adata.uns["pca" if key_added is None else key_added] = {
        "params": params if model.layer is None else params | {"layer": model.layer},
        "variance": model.explained_variance_.copy(),
        "variance_ratio": model.explained_variance_ratio_.copy(),
    }
