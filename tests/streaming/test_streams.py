import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from hebbpca import StreamingPCA
from oracles import B, assert_matches, assert_orthonormal, decaying, gaussian, reference
from routes import in_batches

every_solver = pytest.mark.parametrize("solver", ["exact", "block", "sanger"])
summing_solvers = pytest.mark.parametrize("solver", ["exact", "block"])


def feed(model, X, size):
    for batch in in_batches(X, size)():
        model.partial_fit(batch)
    return model


def missed_share(model, X):
    return (
        1
        - model.transform(X).var(0, ddof=1).sum() / reference(X).values[: model.n_components_].sum()
    )


@summing_solvers
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("center", [False, True])
def test_batches_of_any_size_and_kind(solver, scale, center):
    X, rng = decaying(1500, 6, 0.5) + np.linspace(0, 1, 1500)[:, None], np.random.default_rng(0)
    model, weights = StreamingPCA(3, solver=solver, scale=scale, center=center), np.ones(1500)
    cuts = [0, 0, 1, 2, 3, 10, 400, 401, 401, 1200, 1499, 1500, 1500]
    for i, rows in enumerate(map(slice, cuts, cuts[1:])):
        if is_weighted := i % 3 == 0:
            weights[rows] = rng.random(rows.stop - rows.start) * 3
        batch = scipy.sparse.csr_array(X[rows]) if i % 2 else X[rows]
        model.partial_fit(batch, sample_weight=weights[rows] if is_weighted else None)
    truth = reference(X, weights, center, scale)
    assert model.n_samples_seen_ == 1500
    assert_allclose(model.explained_variance_, truth.values[:3], rtol=1e-10)
    assert_allclose(np.abs(model.components_ @ truth.components[:3].T), np.eye(3), atol=1e-9)
    assert_allclose(model.mean_, truth.mean)


@every_solver
def test_the_first_rows(solver):
    model = StreamingPCA(3, solver=solver).partial_fit(B[:0])
    with pytest.raises(NotFittedError):
        model.transform(B)
    assert_array_equal(model.partial_fit(B[:1]).explained_variance_, 0)
    assert_array_equal(model.mean_, B[0])
    assert model.partial_fit(B[1:2]).explained_variance_[0] > 0
    assert_array_equal(model.explained_variance_[1:], 0)
    assert_orthonormal(model.components_)


@every_solver
@pytest.mark.parametrize("width", [2, 300])
def test_early_rows_do_not_hold_the_component(solver, width):
    X = np.zeros((1010, width))
    X[:10, 0], X[10:, 1] = np.resize([4, -4], 10), np.resize([1, -1], 1000)
    model = feed(StreamingPCA(1, solver=solver), X, 10)
    rough = solver == "sanger"
    assert_allclose(np.abs(model.components_[0, :2]), [0, 1], atol=0.01 if rough else 1e-4)
    assert_allclose(model.explained_variance_, 0.991, atol=0.01 if rough else 1e-4)


@every_solver
@pytest.mark.parametrize("size", [7, 1000])
def test_directions_outside_the_weights_are_learned(solver, size):
    X = np.zeros((6000, 400))
    X[:2000, :30] = gaussian(2000, 30) * 0.9 ** np.arange(30)
    X[2000:, -2:] = gaussian(4000, 2) * [4, 3]
    model = feed(StreamingPCA(2, solver=solver), X, size)
    assert np.linalg.norm(model.components_[:, -2:], axis=1).min() > 0.99
    assert_allclose(model.explained_variance_, reference(X).values[:2], rtol=0.05)


@summing_solvers
@pytest.mark.parametrize("size", [1, 33, 2000])
def test_the_noise_variance(solver, size):
    X = gaussian(2000, 50) * np.r_[5, 5, np.ones(48)]
    assert_allclose(feed(StreamingPCA(2, solver=solver), X, size).noise_variance_, 0.999, atol=1e-3)


@pytest.mark.parametrize(("solver", "most"), [("exact", 1e-12), ("block", 1e-3), ("sanger", 0.01)])
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_one_pass_misses_little(solver, most, unit):
    X = gaussian(8000, 100) / np.arange(1, 101) ** 0.7 * unit
    assert missed_share(feed(StreamingPCA(5, solver=solver), X, 500), X) < most


@summing_solvers
def test_sorted_rows(solver):
    X = gaussian(8000, 100) / np.arange(1, 101) ** 0.7
    X = X[np.argsort(X[:, 0])]
    assert missed_share(feed(StreamingPCA(5, solver=solver), X, 100), X) < 1e-3


@summing_solvers
@pytest.mark.parametrize("size", [1, 70, 900])
def test_a_half_life_is_in_rows_whatever_the_batch_size(solver, size):
    X = decaying(900, 5) + np.linspace(0, 3, 900)[:, None]
    weights = 0.5 ** (np.arange(900)[::-1] / 100)
    model = feed(StreamingPCA(5, solver=solver, half_life=100), X, size)
    assert model.n_samples_seen_ == 900
    assert_allclose(model.mean_, np.average(X, axis=0, weights=weights))
    assert_allclose(model.get_covariance(), np.cov(X.T, aweights=weights))


@every_solver
@pytest.mark.parametrize(("half_life", "size"), [(40, 10), (200, 10), (200, 300)])
def test_a_turning_component_is_tracked_and_never_flips(solver, half_life, size):
    angles = np.linspace(0, 2 * np.pi, 9000)
    axis = np.zeros((9000, 20))
    axis[:, 0], axis[:, 1] = np.cos(angles), np.sin(angles)
    X = 5 * gaussian(9000, 1, 1) * axis + 0.3 * gaussian(9000, 20)
    model = StreamingPCA(1, solver=solver, half_life=half_life)
    cosines = [
        model.partial_fit(X[end - size : end]).components_[0] @ axis[end - 1]
        for end in range(size, 9001, size)
    ]
    assert (np.sign(cosines[1]) * np.array(cosines[1:])).min() > 0.8
    assert np.median(np.abs(cosines)) > 0.97


@pytest.mark.parametrize("scale", [False, True])
def test_signs_hold_between_solves_of_a_wide_covariance(scale):
    """The axis turns one and a half times while the reference for signs only follows it."""
    angles = np.linspace(0, 3 * np.pi, 9000)[:, None]
    axis = np.repeat(np.hstack([np.cos(angles), np.sin(angles)]), 150, axis=1) / np.sqrt(150)
    X = 20 * gaussian(9000, 1, 1) * axis + gaussian(9000, 300)
    model = StreamingPCA(2, solver="exact", half_life=300, scale=scale)
    cosines = [
        model.partial_fit(X[end - 300 : end]).components_[0] @ axis[end - 1]
        for end in range(300, 9001, 300)
    ]
    assert (np.sign(cosines[0]) * np.array(cosines)).min() > 0.5


@every_solver
def test_signs_hold_when_the_largest_loading_changes(solver):
    X = 3 * gaussian(600, 1) * [1, -1] + 0.3 * gaussian(600, 2, 1)
    model = StreamingPCA(1, solver=solver).partial_fit(X[:5])
    assert len({np.sign(model.partial_fit(row[None]).components_[0, 0]) for row in X}) == 1


@every_solver
def test_looking_changes_nothing(solver):
    X = decaying(1500, 40).astype(np.float32)
    watched, alone = StreamingPCA(3, solver=solver), StreamingPCA(3, solver=solver)
    for batch in in_batches(X, 37)():
        watched.partial_fit(batch).transform(batch)
    assert_array_equal(watched.components_, feed(alone, X, 37).components_)


def test_the_buffer_keeps_its_own_copy():
    model, row, weight = StreamingPCA(2), np.empty((1, 3)), np.empty(1)
    for i in range(100):
        row[:], weight[:] = B[i], 1 + i
        model.partial_fit(row, sample_weight=weight)
    assert_allclose(model.explained_variance_, reference(B[:100], 1 + np.arange(100)).values[:2])


def interrupted():
    yield B
    raise KeyboardInterrupt


@every_solver
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: [[0, np.nan, 0]], ValueError, "NaN, first at row 0, column 1"),
        (lambda: [[0, 1e200, 0]], ValueError, "past the limit"),
        (lambda: np.vstack([np.tile(B, (9, 1)), [np.inf] * 3]), ValueError, "row 18000"),
        (lambda: B[:, :2], ValueError, "2 features"),
        (interrupted, KeyboardInterrupt, None),
    ],
)
def test_a_failure_in_mid_stream_changes_nothing(solver, make, error, message):
    model = feed(StreamingPCA(2, solver=solver), B[:400], 100)
    before = pickle.dumps(model)
    with pytest.raises(error, match=message):
        model.partial_fit(make())
    assert pickle.dumps(model) == before


def test_parameters_cannot_change_in_mid_stream():
    model = StreamingPCA(2).partial_fit(B).set_params(n_components=3)
    with pytest.raises(ValueError, match="n_components changed from 2 to 3"):
        model.partial_fit(B)
    assert model.fit(B).n_components_ == 3


def test_weights_that_do_not_yet_sum_past_one():
    model = StreamingPCA(2).partial_fit(B[:5], sample_weight=0.1)
    with pytest.raises(ValueError, match=r"sums to 0\.5"):
        model.transform(B)
    model.partial_fit(B[5:], sample_weight=0.1)
    assert_allclose(model.explained_variance_, reference(B, np.full(2000, 0.1)).values[:2])


def test_a_generator_with_weights():
    weights = 1.0 + np.arange(2000) % 4
    pairs = zip(in_batches(B, 300)(), in_batches(weights, 300)(), strict=True)
    assert_matches(StreamingPCA(2).fit(pairs), reference(B, weights))


def test_a_share_beyond_the_tracked_components_warns():
    with pytest.warns(ConvergenceWarning, match="short of 0.99"):
        StreamingPCA(0.99, solver="block").fit(gaussian(600, 300))


def test_auto_keeps_the_covariance_where_it_is_as_cheap():
    assert StreamingPCA(2).fit(gaussian(5, 200)).solver_ == "exact"
    assert StreamingPCA(2).fit(gaussian(5, 2000)).solver_ == "block"


@summing_solvers
def test_a_float32_stream_survives_a_leap(solver):
    X = decaying(12_000, 10).astype(np.float32)
    X[7000:] += 1e4 * gaussian(1, 10)
    for model in (
        StreamingPCA(3, solver=solver).fit(X),
        feed(StreamingPCA(3, solver=solver), X, 500),
    ):
        assert_allclose(model.explained_variance_, reference(X).values[:3], rtol=1e-4)


@pytest.mark.parametrize(("half_life", "size"), [(None, 50), (500, 10)])
def test_components_that_trade_places_do_not_flip(half_life, size):
    model = StreamingPCA(10, half_life=half_life)
    seen = np.array(
        [model.partial_fit(b).components_ for b in in_batches(load_digits().data, size)()]
    )
    assert (seen[2:] * seen[1:-1]).sum(axis=2).min() > -0.2
