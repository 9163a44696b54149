import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca.analysis import parallel_analysis
from routes import CONTAINERS


def planted(k, n_rows=300, group=4):
    """k groups of columns, each with a factor of its own, in units of many sizes."""
    rng = np.random.default_rng(k)
    X = np.repeat(rng.standard_normal((n_rows, k)), group, axis=1)
    return (X + 0.5 * rng.standard_normal(X.shape)) * np.geomspace(0.01, 100, X.shape[1])


@pytest.mark.parametrize("k", [1, 3, 20])
def test_it_finds_the_planted_count(k):
    X = planted(k)
    found = parallel_analysis(X, n_shuffles=10)
    assert found.n_components == k
    exact = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]
    assert_allclose(found.eigenvalues, exact[: len(found.thresholds)], rtol=1e-7)


@pytest.mark.unsanitized
@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("scale", [False, True])
def test_the_thresholds_are_those_of_numpys_shuffles(hold, scale):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.3 * rng.exponential(size=(200, 1)), (200, 6)).astype(float)
    matrix = np.corrcoef if scale else np.cov
    by_chance = [np.linalg.eigvalsh(matrix([rng.permutation(x) for x in X.T])) for _ in range(600)]
    found = parallel_analysis(hold(X), scale=scale, quantile=0.9, n_shuffles=300)
    assert_allclose(found.thresholds, np.quantile(by_chance, 0.9, axis=0)[::-1], rtol=0.025)


@pytest.mark.unsanitized
def test_noise_has_a_component_as_often_as_the_quantile_allows():
    samples = np.random.default_rng(0).exponential(size=(100, 40, 5))
    counts = [parallel_analysis(X, quantile=0.8, n_shuffles=15).n_components for X in samples]
    assert 12 <= np.count_nonzero(counts) <= 35  # the 80% point of 15 draws is passed 24% of times


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_input(container):
    X = planted(2)
    X.flags.writeable = False
    assert parallel_analysis(CONTAINERS[container](X), n_shuffles=5).n_components == 2


def test_a_seed_repeats_the_shuffles():
    first, again, other = (
        parallel_analysis(planted(2), n_shuffles=3, random_state=seed).thresholds
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).all()


@pytest.mark.parametrize("X", [np.ones((9, 3)), planted(1)[:, :1], planted(1)[:2]])
def test_where_shuffling_changes_nothing_nothing_stands_out(X):
    assert parallel_analysis(X, n_shuffles=3).n_components == 0


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {"quantile": 95}, "quantile must be"),
        (np.eye(3), {"n_shuffles": 0}, "n_shuffles must be"),
        (np.eye(1, 3), {}, "1 sample"),
        ([[1, 2], [np.inf, 3]], {}, "row 1, column 0"),
        (lambda: iter([(np.eye(3), np.ones(3))]), {}, "weighted rows"),
    ],
)
def test_refusals(X, options, message):
    with pytest.raises(ValueError, match=message):
        parallel_analysis(X, **options)


@pytest.mark.parametrize("missing", ["mean", "model"])
@pytest.mark.parametrize("hold", [np.asarray, np.ma.masked_invalid, scipy.sparse.csr_array])
def test_it_finds_the_planted_count_through_gaps(missing, hold):
    X = planted(2, n_rows=120)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    assert parallel_analysis(hold(X), missing=missing, n_shuffles=3).n_components == 2
    with pytest.raises(ValueError, match="missing="):
        parallel_analysis(hold(X))


@pytest.mark.unsanitized
@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
def test_gaps_stay_in_their_places(hold):
    # Two columns that are never seen together cannot covary, unless their gaps are moved.
    X = np.random.default_rng(0).poisson(0.7, (40, 2)).astype(float)
    X[::2, 0], X[1::2, 1] = np.nan, np.nan
    found = parallel_analysis(hold(X), missing="mean", scale=False, n_shuffles=10)
    assert_allclose(found.thresholds, found.eigenvalues)
    assert found.n_components == 0
