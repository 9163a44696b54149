"""The numbers: scanpy's on real counts, and NumPy's on hard ones."""

import itertools

import anndata
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from count_oracle import DATA, RECIPES, USUAL, assert_is_the_pca_of, hard_counts, prepared
from hebbpca import cells
from hebbpca.cells import CountPCA


def recorded(name):
    with np.load(DATA / "scanpy.npz") as results:
        keys = [key for key in results if key.startswith(f"{name}/")]
        return {key.partition("/")[2]: results[key] for key in keys}


@pytest.mark.parametrize("name", RECIPES)
def test_scanpys_genes_variances_and_scores(adata, name):
    model, expected = cells.pca(adata, 5, **RECIPES[name]), recorded(name)
    np.testing.assert_array_equal(model.genes_, expected["genes"])
    for key in ("variance", "variance_ratio"):
        np.testing.assert_allclose(adata.uns["pca"][key], expected[key], rtol=1e-5)
    size = np.abs(expected["scores"]).max()
    np.testing.assert_allclose(adata.obsm["X_pca"], expected["scores"], atol=1e-4 * size)
    assert {f"var_{name}" for name in adata.var} == {key for key in expected if "var_" in key}
    for name, column in adata.var[model.genes_].items():
        # Up to four genes tie in a rank, and NumPy's sort orders them by the instruction set.
        slack = 3 if name == "highly_variable_rank" and "v3" in adata.uns["hvg"]["flavor"] else 1e-5
        np.testing.assert_allclose(column, expected[f"var_{name}"], 1e-5, slack, err_msg=name)


@pytest.mark.parametrize(("base", "is_raw"), [(None, False), (2, False), (2, True)])
def test_genes_are_chosen_from_logarithms_as_from_counts(real, base, is_raw):
    X = real[0].astype(float)
    logs = np.log1p(1e4 * X / X.sum(axis=1, keepdims=True)) / np.log(base or np.e)
    logged = anndata.AnnData(scipy.sparse.csr_matrix(logs), uns={"log1p": {"base": base}})
    logged.raw = logged
    model = CountPCA(2, n_top_genes=300).fit(logged.raw if is_raw else logged)
    np.testing.assert_array_equal(model.genes_, recorded("usual")["genes"])


@pytest.mark.parametrize("flavor", ["seurat", "seurat_v3"])
def test_top_genes_are_chosen_among_the_given_ones(real, flavor):
    X, allowed = real[0], np.arange(real[0].shape[1]) % 2 == 0
    among = CountPCA(2, genes=allowed, n_top_genes=50, flavor=flavor, log1p=True).fit(X)
    alone = CountPCA(2, n_top_genes=50, flavor=flavor, log1p=True).fit(X[:, allowed])
    np.testing.assert_array_equal(among.genes_[allowed], alone.genes_)
    assert not among.genes_[~allowed].any()


def with_repeats(X, layout, rng):
    """Each count as two entries, in no order, with stored zeros and 64-bit indices."""
    lines = X if layout == "csr" else X.T
    first = rng.binomial(lines.astype(int), 0.5)
    order = rng.permutation(2 * lines.shape[1])
    data = np.hstack([first, lines - first])[:, order].astype(X.dtype)
    matrix = getattr(scipy.sparse, f"{layout}_array")(X.shape, dtype=X.dtype)
    matrix.data, matrix.indptr = data.ravel(), np.arange(len(lines) + 1) * len(order)
    matrix.indices = np.tile(order % lines.shape[1], len(lines))
    return matrix


@pytest.mark.parametrize(
    ("normalize", "log1p", "scaling"),
    list(
        itertools.product(
            [False, True, 100],
            [False, True],
            [{}, {"scale": True}, {"scale": True, "max_value": 0.7}],
        )
    ),
)
def test_every_combination_of_steps(normalize, log1p, scaling):
    X = hard_counts(np.random.default_rng(0))
    recipe = {"normalize": normalize, "log1p": log1p, "genes": np.arange(12) != 7} | scaling
    model = CountPCA(4, **recipe)
    scores = model.fit_transform(scipy.sparse.csr_array(X))
    assert_is_the_pca_of(prepared(X, **recipe), model, scores, 1e-10)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.tuples(st.integers(8, 50), st.integers(8, 40)),
    layout=st.sampled_from(["csr", "csc"]),
    dtype=st.sampled_from([np.float32, np.float64, np.int32, np.uint64]),
    normalize=st.sampled_from([False, True, 1e4]),
    max_value=st.sampled_from([None, 0.5, 3]),
    n_top_genes=st.sampled_from([None, 4]),
    solver=st.sampled_from(["auto", "exact", "lanczos"]),
)
def test_any_counts_in_any_order(
    seed, shape, layout, dtype, normalize, max_value, n_top_genes, solver
):
    rng = np.random.default_rng(seed)
    X = hard_counts(rng, *shape).astype(dtype)
    recipe = {"normalize": normalize, "log1p": True, "scale": True, "max_value": max_value}
    model = CountPCA(3, n_top_genes=n_top_genes, solver=solver, **recipe)
    stored = with_repeats(X, layout, rng)
    before = stored.data.copy(), stored.indices.copy()
    scores = model.fit_transform(stored)
    assert_is_the_pca_of(prepared(X, model.genes_, **recipe), model, scores, 1e-4)
    np.testing.assert_array_equal(model.transform(stored), scores)
    np.testing.assert_equal((stored.data, stored.indices), before)


@pytest.mark.parametrize("name", ["usual", "v3", "pearson"])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_repeated_entries_choose_the_same_genes(real, layout, name):
    stored = with_repeats(real[0], layout, np.random.default_rng(0))
    model = CountPCA(2, **RECIPES[name], n_threads=3).fit(stored)
    np.testing.assert_array_equal(model.genes_, recorded(name)["genes"])


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_normalizing_undoes_any_size(size):
    X = hard_counts(np.random.default_rng(1))
    model = CountPCA(3, **USUAL)
    assert_is_the_pca_of(prepared(X, **USUAL), model, model.fit_transform(X * size), 1e-10)


@pytest.mark.parametrize("layout", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_no_counts_at_all_give_zeros(layout):
    model = CountPCA(2, **USUAL | {"normalize": True})
    assert not model.fit_transform(layout((5, 4))).any()
    assert not model.explained_variance_.any()


@pytest.mark.parametrize("genes", [None, [1, 2, 5, 8]])
def test_scaled_values_need_no_steps(genes):
    X = np.random.default_rng(0).standard_normal((50, 10)).astype(np.float32)
    model = CountPCA(3, genes=genes)
    assert_is_the_pca_of(prepared(X, genes), model, model.fit_transform(X))
    assert model.n_passes_ == 0


def test_a_huge_sparse_matrix_is_not_made_dense():
    N, n = 200_000, 1_000_000
    X = scipy.sparse.csr_array((np.ones(N), np.arange(N) % 4 * 1000, np.arange(N + 1)), (N, n))
    model = CountPCA(2, genes=np.arange(0, n, 1000), **USUAL).fit(X)
    np.testing.assert_allclose(model.explained_variance_, 4 / 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "steps",
    [{}, {"scale": True}, {"scale": True, "max_value": 46}, {"normalize": True, "log1p": True}],
)
def test_uncentred_variances_keep_their_digits_beside_large_means(dtype, layout, steps):
    X = layout(np.random.default_rng(0).poisson(2000, (200, 100)).astype(dtype))
    model = CountPCA(3, zero_center=False, **steps)
    variances = model.fit_transform(X).var(axis=0, dtype=np.float64)
    # The first float32 score is 200,000 times its deviation, so it holds that to three digits.
    np.testing.assert_allclose(model.explained_variance_, variances, rtol=2e-3)
