"""The analyses and plots on the models that read counts and calls."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from genotypes.oracle import write
from hebbpca import HebbianPCA, analysis, plot
from hebbpca.cells import CountPCA
from hebbpca.genotypes import GenotypePCA

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.gamma(1, 2, (3, 30))[np.arange(90) % 3] + 0.5).astype(float)
FREQUENCIES = RNG.uniform(0.2, 0.8, (3, 400))
DOSAGES = RNG.binomial(2, FREQUENCIES[np.r_[np.arange(78) % 2, 2, 2]]).astype(float)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def cells():
    obs = pd.DataFrame(index=[f"cell {i}" for i in range(90)])
    var = pd.DataFrame(index=[f"gene {j}" for j in range(30)])
    adata = anndata.AnnData(sparse.csr_matrix(COUNTS), obs, var)
    return CountPCA(3, genes=np.arange(30) >= 5, log1p=True, scale=True).fit(adata), adata


def people():
    with pytest.warns(UserWarning, match="a few people"):  # the two of the third ancestry
        return GenotypePCA(2).fit(DOSAGES), DOSAGES


def test_cells_give_the_results_of_their_preprocessed_matrix():
    model, adata = cells()
    logs = np.log1p(COUNTS[:, 5:])
    plain = HebbianPCA(3, scale=True).fit(logs)
    loadings = analysis.loadings(model)
    assert_allclose(loadings.loc["gene 5":], analysis.loadings(plain), atol=1e-6)
    assert not loadings.loc[:"gene 4"].any(axis=None)
    assert_allclose(analysis.varimax(model).rotation, analysis.varimax(plain).rotation, atol=1e-5)

    found = analysis.outliers(model, adata)
    for mine, theirs in zip(found, analysis.outliers(plain, logs), strict=True):
        assert_allclose(mine, theirs, rtol=1e-5)
    assert found.flagged.index.equals(adata.obs_names)


def test_a_variants_loading_is_its_covariance_with_the_standardized_scores():
    model, f = people()[0], DOSAGES.mean(axis=0) / 2
    Z = (DOSAGES - 2 * f) / np.sqrt(2 * f * (1 - f))
    scores = model.eigenvectors_ / model.eigenvectors_.std(axis=0, ddof=1)
    assert_allclose(analysis.loadings(model), Z.T @ scores / 79, atol=1e-4)


def test_people_of_another_ancestry_stray_along_the_components():
    found = analysis.outliers(*people())
    assert list(np.flatnonzero(found.flagged)) == [78, 79]
    assert_allclose(found.t2.sum(), 2 * 79, rtol=1e-4)
    assert np.isnan([*found.q, found.q_limit]).all()


def test_the_people_of_a_file_are_named_by_their_ids(tmp_path):
    ax = plot.outliers(people()[0], write(tmp_path / "a.bed", DOSAGES))
    assert {text.get_text() for text in ax.texts} == {"iid79", "iid80"}


@pytest.mark.parametrize("fitted", [cells, people])
def test_the_plots(fitted):
    model, X = fitted()
    scores = model.transform(X)[:, :2]
    assert_array_equal(plot.scores(model, X).collections[0].get_offsets(), scores)
    points = np.asarray(plot.biplot(model, X).collections[0].get_offsets())
    assert_allclose(points, scores / scores.std(axis=0, ddof=1), atol=1e-3)

    ax, found = plot.outliers(model, X, level=0.9), analysis.outliers(model, X, level=0.9)
    assert_array_equal(ax.collections[1].get_offsets()[:, 0], found.t2[found.flagged])
    ax.figure.canvas.draw()
