"""Regression and Pearson residuals, against NumPy's dense matrices."""

import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import hebbpca
from count_oracle import USUAL, assert_is_the_pca_of, hard_counts, prepared
from hebbpca.cells import CountPCA

LOGS = {"normalize": 1e4, "log1p": True}


def covariates(rng, n_cells):
    """A table with an outlier, so that zeros are clipped too, and the same as plain numbers."""
    table = pd.DataFrame(
        {
            "size": 1e6 + 1e3 * rng.standard_normal(n_cells),
            "donor": pd.Categorical(np.arange(n_cells) % 3, [2, 7, 1, 0]),
            "is_old": rng.random(n_cells) < 0.4,
        }
    )
    table.loc[0, "size"] += 1e4
    indicators = pd.get_dummies(table["donor"]).to_numpy(float)
    return table, np.column_stack([table["size"] / 1e3 - 1e3, indicators, table["is_old"]])


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.tuples(st.integers(20, 60), st.integers(8, 30)),
    layout=st.sampled_from([np.array, scipy.sparse.csr_array, scipy.sparse.csc_array]),
    dtype=st.sampled_from([np.float32, np.float64, np.int32]),
    steps=st.sampled_from(
        [LOGS, {"log1p": True}] + [{"normalize": "pearson", "theta": t} for t in (0.5, 100, np.inf)]
    ),
    regresses=st.booleans(),
    scaling=st.sampled_from([{}] + [{"scale": True, "max_value": v} for v in (None, 0.5, 3)]),
    solver=st.sampled_from(["exact", "lanczos"]),
)
def test_any_steps_on_old_and_new_cells(
    seed, shape, layout, dtype, steps, regresses, scaling, solver
):
    rng = np.random.default_rng(seed)
    X, new = hard_counts(rng, *shape).astype(dtype), hard_counts(rng, 9, shape[1]).astype(dtype)
    (table, design), (new_table, new_design) = (
        covariates(rng, n) if regresses else (None, None) for n in (len(X), len(new))
    )
    recipe = steps | scaling | {"genes": np.arange(shape[1]) != 7}
    model = CountPCA(3, regress_out=table, solver=solver, **recipe)
    scores, tolerance = model.fit_transform(layout(X)), 1e-8 if dtype == np.float64 else 1e-4
    assert_is_the_pca_of(prepared(X, design=design, **recipe), model, scores, tolerance)

    Z = prepared(X, design=design, new=new, new_design=new_design, **recipe)
    np.testing.assert_allclose(
        model.transform(layout(new), regress_out=new_table),
        Z @ model.components_[:, model.genes_].T,
        atol=10 * tolerance * np.abs(Z).max(),
    )


def test_totals_from_ten_to_a_million():
    rng = np.random.default_rng(0)
    X = rng.poisson(np.outer(np.geomspace(10, 1e6, 300), rng.dirichlet(np.full(40, 0.3)))) * 1.0
    model = CountPCA(3, normalize="pearson")
    assert_is_the_pca_of(prepared(X, normalize="pearson"), model, model.fit_transform(X), 1e-11)
    alone = model.transform(X[150:151])  # whose polynomials span one total
    np.testing.assert_allclose(alone, model.transform(X)[150:151], atol=1e-10)


@pytest.mark.parametrize(("n_cells", "theta"), [(30, 100), (30, np.inf), (400, 100)])
def test_residual_variances_with_clipped_zeros_and_an_empty_cell(n_cells, theta):
    X = hard_counts(np.random.default_rng(0), n_cells)
    adata = anndata.AnnData(scipy.sparse.csr_array(X))
    hebbpca.cells.pca(adata, 2, n_top_genes=4, normalize="pearson", theta=theta, key_added="k")
    expected = prepared(X, normalize="pearson", theta=theta).var(axis=0)
    np.testing.assert_allclose(adata.var["residual_variances"], expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_and_collinear_covariates_and_a_gene_that_is_one(dtype):
    rng = np.random.default_rng(0)
    X = hard_counts(rng).astype(dtype)
    a, gene, donor = rng.standard_normal(60), np.log1p(X[:, 0]), np.arange(60) % 4
    table = pd.DataFrame({"a": 1e200 * a, "gene": gene, "sum": (a + gene).astype(np.float32)})
    table["constant"], table["donor"], table["site"] = 0.1, donor.astype(str), donor < 2
    design = np.column_stack([a, np.log1p(X[:, 0], dtype=float), np.eye(4)[donor]])
    model = CountPCA(3, log1p=True, scale=True, regress_out=table)
    scores = model.fit_transform(X)
    assert_is_the_pca_of(prepared(X, log1p=True, scale=True, design=design), model, scores)
    assert not model.components_[:, 0].any()

    np.testing.assert_allclose(model.transform(X[:9], regress_out=table[:9]), scores[:9], atol=1e-5)
    for change, names in [
        ({"constant": 0.2}, r"\['constant'\]"),
        ({"site": True}, r"\['donor', 'site'\]"),
    ]:
        with pytest.raises(ValueError, match=f"{names} were constant or collinear"):
            model.transform(X, regress_out=table.assign(**change))


def test_the_forms_of_covariates(adata):
    expected = CountPCA(3, n_top_genes=50, regress_out=["total", "batch"], **USUAL).fit_transform(
        adata
    )
    obs = adata.obs[["total", "batch"]]
    for form in [
        pd.Index(["batch", "total"]),
        {"batch", "total"},
        obs,
        dict(obs.items()),
        obs.astype({"total": "Int64", "batch": "string"}),
        obs.to_numpy(),
        obs.to_numpy().tolist(),
        np.column_stack([obs["total"], obs["batch"] == "a"]),
    ]:
        model = CountPCA(3, n_top_genes=50, regress_out=form, **USUAL)
        np.testing.assert_allclose(model.fit_transform(adata), expected, atol=1e-4)


@pytest.mark.parametrize("steps", [USUAL, {"normalize": "pearson"}])
def test_a_stored_model_reads_new_cells_covariates(adata, tmp_path, steps):
    model = CountPCA(3, n_top_genes=60, regress_out=["batch", "ribosomal"], **steps)
    expected = model.fit_transform(adata)
    hebbpca.save(model, tmp_path / "cells.model")
    is_new = (adata.obs["batch"] == "b").to_numpy()
    new = adata[is_new].copy()[:, ::-1]
    for opened in (hebbpca.load(tmp_path / "cells.model"), pickle.loads(pickle.dumps(model))):
        opened.set_params(regress_out=None, normalize=False, theta=1)  # for a new fit alone
        np.testing.assert_allclose(opened.transform(new), expected[is_new], atol=1e-4)
        scores = opened.transform(new.to_df(), regress_out=new.obs.assign(unused=np.nan))
        np.testing.assert_allclose(scores, expected[is_new], atol=1e-4)


@pytest.mark.parametrize(
    "form",
    [lambda table: table, dict, lambda table: table["donor"], lambda table: table["donor"].array],
    ids=["table", "dict", "column", "categorical"],
)
def test_a_loaded_model_is_fitted_again_with_the_same_categories(tmp_path, form):
    rng = np.random.default_rng(0)
    X, table = rng.poisson(3, (60, 20)), covariates(rng, 60)[0]
    model = CountPCA(3, regress_out=form(table), **LOGS)
    expected = model.fit_transform(X)
    hebbpca.save(model, tmp_path / "model")
    np.testing.assert_array_equal(hebbpca.load(tmp_path / "model").fit_transform(X), expected)


@pytest.mark.parametrize("steps", [USUAL, {"normalize": "pearson"}])
def test_distances_from_the_model(adata, real, steps):
    model = CountPCA(3, n_top_genes=60, regress_out="ribosomal", **steps).fit(adata)
    Z = prepared(real[0], model.genes_, design=adata.obs["ribosomal"], **steps)
    V = model.components_[:, model.genes_]
    expected = np.square(Z - Z @ V.T @ V).sum(axis=1)
    np.testing.assert_allclose(model._standardized_errors(adata), expected, rtol=1e-4)


@pytest.mark.parametrize("steps", [USUAL, {"normalize": "pearson"}])
def test_threads_share_the_work_and_nothing_is_made_dense(steps):
    N, n = 100_000, 20_000  # 16 GB if it were dense
    genes = np.column_stack([np.arange(N) % 4, 4 + np.arange(N) % (n - 4)])
    counts = np.column_stack([np.full(N, 9), np.ones(N)])
    X = scipy.sparse.csr_array((counts.ravel(), genes.ravel(), np.arange(0, 2 * N + 1, 2)), (N, n))
    options = steps | {"regress_out": np.arange(N) % 2, "tol": 0, "max_iter": 2}
    one, three = (CountPCA(1, n_threads=t, **options).fit(X) for t in (1, 3))
    np.testing.assert_allclose(one.explained_variance_, three.explained_variance_, rtol=1e-9)
    np.testing.assert_allclose(one.scale_, three.scale_, rtol=1e-9)


def test_a_derived_covariate_is_not_read_from_obs():
    counts = np.random.default_rng(0).poisson(2, (60, 12)).astype(float)
    obs = pd.DataFrame({"total": counts.sum(axis=1)}, index=np.arange(60).astype(str))
    cells = anndata.AnnData(counts, obs)
    model = CountPCA(2, log1p=True, regress_out=np.log(cells.obs["total"]))
    scores = model.fit_transform(cells)
    with pytest.raises(ValueError, match=r"\['total'\] had other values.*regress_out="):
        pickle.loads(pickle.dumps(model)).transform(cells)
    np.testing.assert_allclose(
        model.transform(cells, regress_out=model.regress_out), scores, atol=1e-8
    )


def test_the_position_that_pandas_gives_an_absent_gene_is_refused():
    with pytest.raises(ValueError, match="position -1, outside 0 to 11"):
        CountPCA(2, genes=[3, 4, 5, -1]).fit(np.eye(12))
