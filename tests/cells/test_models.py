"""What is written into an AnnData, new cells, and stored models."""

import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.utils.estimator_checks import check_estimator

import hebbpca
from count_oracle import USUAL, prepared
from hebbpca import cells
from hebbpca.cells import CountPCA

RECIPE = USUAL | {"normalize": True}


@pytest.fixture
def model(adata):
    return CountPCA(4, n_top_genes=100, **RECIPE).fit(adata[:150])


def test_pca_fills_scanpys_keys_and_leaves_the_counts(adata, real, tmp_path):
    with sklearn.config_context(transform_output="pandas"):
        model = cells.pca(adata, n_top_genes=100, **USUAL)
    assert (adata.obsm["X_pca"].shape, adata.obsm["X_pca"].dtype) == ((200, 50), np.float32)
    np.testing.assert_array_equal(adata.varm["PCs"], model.components_.T)
    np.testing.assert_array_equal(adata.var["highly_variable"], adata.varm["PCs"].any(axis=1))
    params = {"zero_center": True, "use_highly_variable": True, "mask_var": "highly_variable"}
    assert adata.uns["pca"]["params"] == params
    np.testing.assert_array_equal(adata.X.toarray(), real[0])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert anndata.read_h5ad(tmp_path / "cells.h5ad").uns["pca"]["params"] == params


def test_the_ways_to_choose_genes(adata):
    mask = np.isin(np.arange(adata.n_vars), adata.X.sum(axis=0).A1.argsort()[-12:])
    adata.var["highly_variable"], adata.var["mine"] = mask, pd.array(np.roll(mask, 1), "boolean")
    for options, genes in [
        ({}, mask),
        ({"mask_var": "mine"}, np.roll(mask, 1)),
        ({"mask_var": adata.var["mine"]}, np.roll(mask, 1)),
        ({"genes": adata.var_names[np.roll(mask, 2)][::-1]}, np.roll(mask, 2)),
        ({"genes": np.flatnonzero(mask)[:5]}, mask & (mask.cumsum() <= 5)),
    ]:
        model = cells.pca(adata, **options)
        np.testing.assert_array_equal(model.genes_, genes)
        assert model.n_components_ == genes.sum() - 1
    assert cells.pca(adata, 2, mask_var=None).genes_.all()


def test_scanpys_other_arguments(adata):
    cells.pca(adata, 2, n_top_genes=30, log1p=True)
    assert adata.uns["hvg"] == {"flavor": "seurat"}
    ignored = {"svd_solver": "arpack", "chunked": True, "chunk_size": 9, "return_info": True}
    filled = cells.pca(adata, 3, use_highly_variable=True, dtype=float, copy=True, **ignored)
    assert (filled.obsm["X_pca"].shape, filled.obsm["X_pca"].dtype) == ((200, 3), np.float64)
    assert (adata.obsm["X_pca"].shape, filled.varm["PCs"].any(axis=1).sum()) == ((200, 2), 30)
    assert cells.pca(adata, 1, use_highly_variable=False, random_state=1).genes_.all()


def test_a_layer_and_a_key(adata):
    expected = CountPCA(3, n_top_genes=50, **USUAL).fit_transform(adata)
    adata.layers["counts"], adata.X, adata.uns["log1p"] = adata.X, adata.X.log1p(), {"base": None}
    model = cells.pca(adata, 3, layer="counts", key_added="mine", n_top_genes=50, **USUAL)
    assert (list(adata.obsm), list(adata.varm)) == (["mine"], ["mine"])
    assert adata.uns["mine"]["params"]["layer"] == "counts"
    np.testing.assert_array_equal(adata.obsm["mine"], expected)
    np.testing.assert_array_equal(model.transform(adata), expected)
    with pytest.warns(UserWarning, match="logarithms already"):
        cells.pca(adata, 2, log1p=True)


@pytest.mark.parametrize("form", ["csr", "csc", "table", "raw", "no names"])
def test_new_cells_are_matched_by_name_and_treated_as_the_old(model, adata, real, form):
    X, names = real
    Z = prepared(X[:150], model.genes_, **RECIPE, new=X[150:])
    order = np.random.default_rng(0).permutation(len(names))
    table = pd.DataFrame(X[150:, order], adata.obs_names[150:], names[order])
    table.insert(0, "another gene", np.float32(0))
    new = anndata.AnnData(table)
    if form in ("csr", "csc"):
        new.X = type(adata.X)(new.X).asformat(form)
    new.raw = new
    scores = model.transform({"table": table, "raw": new.raw, "no names": X[150:]}.get(form, new))
    np.testing.assert_allclose(scores, Z @ model.components_[:, model.genes_].T, atol=1e-4)


@pytest.mark.parametrize("steps", [RECIPE, {"normalize": "pearson"}, {}])
def test_cells_that_lack_a_few_genes_are_scored_by_least_squares(adata, real, steps):
    adata.X = adata.X.toarray()
    common = np.flatnonzero((real[0].mean(axis=0) > 0.2) & (real[0].mean(axis=0) < 1))[:80]
    model = CountPCA(4, genes=common, **steps).fit(adata)
    is_lost = np.isin(np.arange(adata.n_vars), common[[0, 30, -1]])
    with pytest.warns(UserWarning, match=f"lacks 3 of the 80 genes.*{adata.var_names[common[0]]}"):
        scores = model.transform(adata[:, ~is_lost])

    present = model.genes_ & ~is_lost
    Z = prepared(real[0], present, **steps, new=real[0] * ~is_lost)
    expected = np.linalg.lstsq(model.components_[:, present].T, Z.T, rcond=None)[0].T
    if steps.get("normalize") == "pearson":  # the oracle's means are then not the model's
        assert np.abs(scores.mean(axis=0)).max() < 0.02 * scores.std()
        scores -= scores.mean(axis=0)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_other_genes_in_the_totals_warn_by_their_share_of_the_counts(model, adata, real):
    totals = real[0][:150].sum(axis=0)
    model.transform(adata[:, model.genes_ | (totals > 0)])  # most genes, and none of the counts
    lost = np.argmax(totals * ~model.genes_)
    share, is_kept = f"{totals[lost] / totals.sum():.0%}", np.arange(adata.n_vars) != lost
    with pytest.warns(UserWarning, match=f"held {share} of the fitted counts"):
        model.transform(adata[:, is_kept])
    with pytest.warns(UserWarning, match=f"hold {share} of X's counts"):
        CountPCA(2, n_top_genes=20, **RECIPE).fit(adata[:, is_kept]).transform(adata[:150])


def test_genes_that_do_not_match(model, adata):
    lost = model.genes_.argmax()
    with pytest.raises(ValueError, match=rf"{adata.var_names[lost]}.*too many"):
        model.transform(adata[:, ~model.genes_])
    with pytest.raises(ValueError, match="cannot determine component"):
        CountPCA(100, genes=model.genes_).fit(adata).transform(adata[:, lost + 1 :])
    with pytest.raises(ValueError, match=r"X has 7 features.*expecting 5465"):
        model.transform(np.ones((2, 7)))
    adata.var_names = [adata.var_names[lost], *adata.var_names[1:]]
    with pytest.raises(ValueError, match="Make the names unique"):
        model.transform(adata)


def test_a_stored_model_projects_by_name(model, adata, tmp_path):
    expected = model.transform(adata)
    hebbpca.save(model, tmp_path / "cells.model")
    for opened in (hebbpca.load(tmp_path / "cells.model"), pickle.loads(pickle.dumps(model))):
        opened.set_params(normalize=False, log1p=False)  # which only a new fit would see
        np.testing.assert_allclose(opened.transform(adata[:, ::-1]), expected, atol=1e-5)


def test_a_second_fit_starts_afresh_and_a_failed_one_changes_nothing(model, adata, real):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="negative"):
        model.fit(-real[0])
    assert pickle.dumps(model) == before
    assert not hasattr(model.fit(real[0][:, :2000]), "feature_names_in_")


@pytest.mark.parametrize("verbose", [None, False, True])
def test_the_progress_bar(adata, capsys, verbose):
    cells.pca(adata, 2, n_top_genes=20, log1p=True, verbose=verbose)
    assert ("Cells, pass 2: 100%" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.unsanitized
def test_scikit_learns_conventions():
    results = check_estimator(CountPCA(1), on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
