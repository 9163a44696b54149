"""Bad counts and bad parameters get an error that names the cause."""

import sys
import warnings

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from hebbpca import cells
from hebbpca.cells import CountPCA

COUNTS = np.random.default_rng(0).poisson(1, (30, 8)).astype(float)
LAYOUTS = [np.array, scipy.sparse.csr_array, scipy.sparse.csc_array]


@pytest.mark.parametrize("layout", [*LAYOUTS, lambda X: da.from_array(X, (7, -1))])
@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (-1, {"log1p": True}, "negative value -1"),
        (-0.5, {"normalize": True, "n_top_genes": 3}, "negative value -0.5"),
        (np.nan, {}, "NaN"),
        (np.inf, {"genes": [0, 1], "normalize": True}, "infinity"),
        (1e200, {"log1p": True}, r"1e\+200"),
    ],
)
def test_a_bad_value_is_located(layout, value, options, message):
    X = COUNTS.copy()
    X[17, 5] = value
    with pytest.raises(ValueError, match=f"{message} at cell 17, gene 5"):
        CountPCA(2, **options).fit(layout(X))


def test_a_negative_zero_is_a_count():
    X = np.where(COUNTS == 0, -0.0, COUNTS)
    scores = CountPCA(2, log1p=True).fit_transform(X)
    np.testing.assert_array_equal(scores, CountPCA(2, log1p=True).fit_transform(COUNTS))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@pytest.mark.parametrize("options", [{}, {"log1p": True}, {"log1p": True, "n_top_genes": 3}])
@pytest.mark.parametrize(
    ("array", "place", "value"),
    [
        ("indices", 9, 30),
        ("indices", 9, -1),
        ("indices", 9, 2**32),
        ("indptr", 3, 0),
        ("indptr", -1, 999),
    ],
)
def test_a_malformed_matrix(layout, options, array, place, value):
    X = layout(COUNTS)
    setattr(X, array, getattr(X, array).astype(np.int64 if value >= 2**31 else np.int32))
    getattr(X, array)[place] = value
    with pytest.raises(ValueError, match="malformed"):
        CountPCA(2, **options).fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 9}, "9 components.*n_features=8"),
        ({"genes": [0, 1], "n_components": 3}, "3 components.*n_features=2"),
        ({"n_components": -1}, "n_components"),
        ({"normalize": 0}, "normalize.*got 0"),
        ({"normalize": "median"}, "normalize.*got 'median'"),
        ({"log1p": 2}, "log1p"),
        ({"scale": np.ones(8)}, "scale must be True or False"),
        ({"max_value": 10}, "needs scale=True"),
        ({"max_value": -1, "scale": True}, "max_value"),
        ({"n_top_genes": 0}, "n_top_genes"),
        ({"solver": "arpack"}, "solver"),
        ({"genes": [True] * 7}, "7 entries, and X has 8"),
        ({"genes": [False] * 8}, "no genes"),
        ({"genes": [0, 1, 1, 0, 1, 1, 0, 0]}, "make it boolean"),
        ({"genes": [2, 8]}, "position 8"),
        ({"genes": [0.5, 2]}, "genes must be"),
        ({"genes": "a"}, "genes must be"),
        ({"genes": ["a", "z"]}, r"1 of the 2 chosen genes are not in X, such as \['z'\]"),
        ({"genes": pd.Series(True, list("hgfedcba"))}, "another order"),
        ({"layer": "counts"}, "no layer 'counts'"),
        ({"normalize": "pearson", "log1p": True}, "leave out log1p"),
        ({"normalize": "pearson", "theta": 0}, "theta"),
        ({"flavor": "cell_ranger", "n_top_genes": 3}, "flavor"),
        ({"flavor": "seurat_v3"}, "give n_top_genes"),
        ({"batch_key": "batch"}, "give n_top_genes"),
    ],
)
def test_bad_parameters(options, message):
    adata = anndata.AnnData(COUNTS, var=pd.DataFrame(index=list("abcdefgh")))
    with pytest.raises(ValueError, match=message):
        CountPCA(**{"n_components": 2} | options).fit(adata)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (COUNTS[:0], {}, "no cells"),
        (COUNTS[0], {}, "2-D"),
        (scipy.sparse.csr_array(COUNTS * 1j), {}, "real numbers"),
        (COUNTS, {"genes": ["a"]}, "have none"),
        (COUNTS * 300, {"n_top_genes": 3}, "pass log1p=True"),
        (np.ones((5, 4)), {"n_top_genes": 3, "log1p": True}, "No gene varies"),
        (anndata.AnnData(layers={"counts": COUNTS}), {}, r"no X.*\['counts'\]"),
    ],
)
def test_bad_counts(X, options, message):
    with pytest.raises(ValueError, match=message):
        CountPCA(1, **options).fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regress_out": ["total", "depth"]}, r"names \['depth'\], but obs has only"),
        ({"regress_out": "gap"}, "'gap' is missing.*such as cell 7"),
        ({"regress_out": "null"}, "'null' is missing.*such as cell 7"),
        ({"regress_out": "unlabelled"}, "'unlabelled' is missing.*such as cell 7"),
        ({"regress_out": np.ma.masked_equal(np.arange(200), 7)}, "missing.*such as cell 7"),
        ({"regress_out": "day"}, "'day' must hold numbers or categories"),
        ({"regress_out": np.ones(199)}, "each of the 200 cells"),
        ({"regress_out": "barcode"}, "explains all but"),
        ({"regress_out": np.arange(2200).astype(str).reshape(200, 11)}, "limited to 2000"),
        ({"regress_out": pd.Series(range(200), map(str, range(199, -1, -1)))}, "another order"),
        ({"regress_out": pa.array([1, 2] * 100).dictionary_encode()}, "Arrow dictionary"),
        ({"batch_key": "unlabelled"}, "'unlabelled' is missing"),
        ({"batch_key": ["batch", "total"]}, "one column"),
        ({"batch_key": np.arange(200) == 3}, "batch 'True' of batch_key has 1 cell"),
        ({"batch_key": np.arange(200) < 4, "flavor": "seurat_v3"}, "'True' is too small.*loess"),
        ({"batch_key": np.arange(200) < 12, "flavor": "seurat_v3"}, "'True' is too small.*loess"),
        ({"layer": "logs", "flavor": "seurat_v3"}, "logarithms already"),
        ({"layer": "logs", "flavor": "pearson_residuals"}, "logarithms already"),
        ({"layer": "logs", "normalize": "pearson", "n_top_genes": None}, "logarithms already"),
    ],
)
def test_bad_covariates_batches_and_counts_leave_the_anndata(adata, options, message):
    gap = adata.obs["total"].mask(np.arange(200) == 7)
    adata.obs = adata.obs.assign(gap=gap, null=gap.astype("Int64"), day=pd.Timestamp("2020"))
    adata.obs["unlabelled"] = adata.obs["batch"].astype("category").mask(gap.isna())
    adata.obs["barcode"], adata.layers["logs"] = adata.obs_names, adata.X.log1p()
    before = adata.copy()
    with pytest.raises(ValueError, match=message):
        cells.pca(adata, 2, **{"n_top_genes": 50, "normalize": True} | options)
    assert repr(adata) == repr(before)
    assert adata.obs.equals(before.obs)
    assert (adata.X != before.X).nnz == 0


def test_new_cells_need_the_fits_covariates(adata):
    model = CountPCA(2, n_top_genes=20, log1p=True, regress_out=["batch", "total"]).fit(adata)
    for covariates, message in [
        (adata.obs.assign(batch="c"), r"'batch' has the categories \['c'\]"),
        (adata.obs.assign(total="many"), "held numbers in the fit"),
        (adata.obs[["batch", "ribosomal"]], r"lacks the fit's covariates \['total'\]"),
        (np.ones(200), "has 1 covariates; the fit had 2"),
        (None, "X has no obs"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.transform(adata.X, regress_out=covariates)
    with pytest.raises(ValueError, match="no names to find"):
        model.set_params(regress_out=np.arange(200)).fit(adata).transform(adata)
    with pytest.raises(ValueError, match="without covariates"):
        model.set_params(regress_out=None).fit(adata).transform(adata, regress_out="total")


def test_each_fit_warns_at_the_users_own_line():
    X = np.log1p(np.random.default_rng(0).poisson(3, (20, 8)))
    with warnings.catch_warnings(record=True, action="default") as caught:
        CountPCA(2, log1p=True).fit(X)
        CountPCA(2, log1p=True).fit_transform(X)
    assert [warning.filename for warning in caught] == [__file__, __file__]


def test_values_that_may_not_be_counts_warn():
    with pytest.warns(UserWarning, match="logarithms already"):
        CountPCA(2, log1p=True).fit(np.log1p(COUNTS))
    with pytest.warns(UserWarning, match="fractions, but Pearson residuals"):
        CountPCA(2, normalize="pearson").fit(10.5 * COUNTS)


def test_fewer_genes_vary_than_are_asked_for():
    X = np.hstack([COUNTS, np.zeros((30, 2))])
    with pytest.warns(UserWarning, match="only 8 genes vary"):
        assert CountPCA(2, n_top_genes=9, log1p=True).fit(X).genes_.sum() == 8


def test_pca_refuses_before_it_writes(tmp_path):
    adata = anndata.AnnData(COUNTS, var={"level": np.arange(8)})
    with pytest.raises(TypeError, match="CountPCA"):
        cells.pca(COUNTS)
    for options, message in [
        ({"mask_var": "other"}, "no column"),
        ({"mask_var": "level"}, "True and False"),
        ({"mask_var": [True] * 8, "genes": [1, 2]}, "not with both"),
        ({"mask_var": None, "use_highly_variable": True}, "not both"),
        ({"svd_solver": "mine"}, "svd_solver"),
        ({"dtype": int}, "dtype"),
        ({"n_comps": 9, "n_top_genes": 4}, "9 components"),
    ]:
        with pytest.raises(ValueError, match=message):
            cells.pca(adata, **options)
    assert [*adata.obsm, *adata.varm, *adata.uns, *adata.var] == ["level"]
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    with pytest.raises(ValueError, match="view of a backed"):
        cells.pca(backed[:10])
    backed.file.close()


def test_bad_files_and_a_missing_extra(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        CountPCA().fit(tmp_path / "nowhere.h5ad")
    h5py.File(tmp_path / "other.h5", "w").close()
    with pytest.raises(ValueError, match="no AnnData file"):
        CountPCA().fit(tmp_path / "other.h5")
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(ImportError, match=r"hebbpca\[cells\]"):
        CountPCA().fit(tmp_path / "other.h5")
