"""Inputs that can go wrong only in mid-stream, or only in a summary of the rows."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from hebbpca import StreamingPCA, _core
from oracles import B, assert_matches, decaying, gaussian, graded_values, reference
from routes import in_batches

every_solver = pytest.mark.parametrize("solver", ["exact", "block", "sanger"])
summing_solvers = pytest.mark.parametrize("solver", ["exact", "block"])


def feed(model, X, size, weights=None):
    for first in range(0, X.shape[0], size):
        at = slice(first, first + size)
        model.partial_fit(X[at], sample_weight=None if weights is None else weights[at])
    return model


@summing_solvers
@pytest.mark.parametrize(("dtype", "size"), [("f8", 100), ("f8", 5000), ("f4", 300)])
def test_a_stuck_column_is_the_same_wherever_it_sticks(solver, dtype, size):
    X = (gaussian(25_000, 1, 1) + 0.3 * gaussian(25_000, 6)).astype(dtype)
    X[1000:, 2] = 0
    moved = X.copy()
    moved[:, 2] += 20.3
    at_zero, elsewhere = (
        feed(StreamingPCA(3, solver=solver, half_life=100, scale=True), rows, size)
        for rows in (X, moved)
    )
    assert_allclose(elsewhere.explained_variance_[1], 1, rtol=1e-4)
    assert_allclose(elsewhere.explained_variance_, at_zero.explained_variance_, rtol=1e-4)


@summing_solvers
def test_a_column_that_comes_to_vary_only_by_rounding_drops_out(solver):
    shares = np.random.default_rng(0).dirichlet([1, 2, 3], 6000)
    X = np.column_stack([shares, shares.sum(axis=1)])
    X[:300, 3] += gaussian(300, 1)[:, 0]
    model = feed(StreamingPCA(3, solver=solver, half_life=30, scale=True), X, 100)
    assert model.scale_[3] == 1
    assert_allclose(model.explained_variance_[:2].sum(), 3)


def test_a_column_that_grows_out_of_rounding_is_all_there():
    X = gaussian(3000, 3).astype(np.float32)
    X[:, 1] = 1.7e9 + np.arange(3000)
    assert_matches(feed(StreamingPCA(3, scale=True), X, 300), reference(X, scale=True), 1e-5)


@summing_solvers
@pytest.mark.parametrize("way", ["batches", "shards"])
def test_huge_columns_among_more_columns_than_are_kept(solver, way):
    X = decaying(1500, 60, 0.5)
    X[:, [3, 40, 41]] *= [1e14, 1e7, 1e7]
    X[:, 3] = np.sort(X[:, 3]) + 1e17
    model = StreamingPCA(6, solver=solver)
    for rows in np.split(X, 5):
        if way == "batches":
            model.partial_fit(rows)
        else:
            model.merge(StreamingPCA(6, solver=solver).partial_fit(rows))
    values, rtol = graded_values(X), 1e-8 if solver == "exact" else 1e-5
    assert_allclose(model.explained_variance_, values[:6], rtol=rtol)
    assert_allclose(model.noise_variance_, values[6:].mean(), rtol=100 * rtol)


@summing_solvers
def test_huge_columns_that_repeat_each_other_are_named(solver):
    table = pd.DataFrame(gaussian(300, 3), columns=list("abc"))
    table["start"] = 1e9 * gaussian(300, 1, 1)
    table["end"] = 2 * table["start"] + table["a"]
    with pytest.warns(ConvergenceWarning, match="Column '(start|end)'.*scale=True"):
        StreamingPCA(3, solver=solver).fit(table)


@pytest.mark.parametrize("solver", ["exact", "block"])
@pytest.mark.parametrize("n_times", [2, 12, 36, 300])
@pytest.mark.parametrize("size", [7, 2000])
def test_any_number_of_columns_of_times_is_right_or_warned_of(solver, n_times, size):
    rng = np.random.default_rng(0)
    start = 1.7e12 + rng.uniform(0, 3e10, (600, 1))
    X = np.hstack([gaussian(600, 5), start + rng.exponential(1e3, (600, n_times))])
    model = feed(StreamingPCA(3, solver=solver), X, size)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = model.explained_variance_
    if caught:
        assert re.match(r"Column (?![0-4] )\d+ varies so much", str(caught[0].message))
    else:
        expected = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:3] ** 2 / 599
        assert_allclose(found, expected, rtol=1e-3)


def test_a_block_stream_of_a_few_rows_keeps_the_best_factor():
    X = gaussian(80, 300)
    assert_matches(StreamingPCA(10, solver="block").fit(X), reference(X), 1e-9)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([[1, np.nan, 3]], "NaN, first at row 0, column 1"),
        ([[1, 2, -np.inf]], "infinity, first at row 0, column 2"),
        ([[1e200, 2, 3]], "past the limit"),
        ([[1, 2]], "has 2 features"),
        ([1, 2, 3], "must be 2-D"),
        ([[1j, 2, 3]], "Complex"),
        ([["1", "2", "3"]], "real numbers"),
    ],
)
def test_one_more_row_gets_every_check(row, message):
    model = feed(StreamingPCA(2), B[:40], 1)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(np.array(row))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "u1", "?"])
def test_single_rows_of_an_array_are_copied_and_count_as_any_others(dtype):
    X = (10 * np.abs(B[:300]) // 7).astype(dtype)
    short, long, row = StreamingPCA(2), StreamingPCA(2), np.empty((1, 3), dtype)
    for row[0] in X:
        short.partial_fit(row)
        long.partial_fit(np.ma.array(row))
    assert pickle.dumps(short) == pickle.dumps(long)
    with pytest.raises(ValueError, match="n_threads"):
        short.set_params(n_threads=0).partial_fit(row)


def sessions(n_sessions, width, n_rows):
    """Each has strong columns of its own. Column 0 is weaker, always on, and the largest in all."""
    blocks = [np.sqrt(0.5 * n_sessions) * gaussian(n_rows, width, i) for i in range(n_sessions)]
    always_on = gaussian(n_sessions * n_rows, 1, n_sessions)
    return np.hstack([always_on, scipy.sparse.block_diag(blocks).toarray()])


@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_block_stream_that_understates_says_so(is_rotated):
    X = sessions(10, 20, 300)
    if is_rotated:
        X = X @ np.linalg.qr(gaussian(201, 201))[0]
    model = feed(StreamingPCA(1, solver="block"), X, 300)
    with pytest.warns(ConvergenceWarning, match="discarded.*shortfall_.*solver='exact'"):
        found = model.explained_variance_[0]
    assert found < 0.9 * reference(X).values[0] <= found + model.shortfall_


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}], ids=str)
def test_the_shortfall_bounds_the_error_of_an_ordinary_stream(options):
    X = decaying(2000, 80, 0.85)
    model, truth = feed(StreamingPCA(4, solver="block", **options), X, 300), reference(X, **options)
    errors = truth.values[:4] - model.explained_variance_
    assert -1e-12 < errors.min() <= errors.max() <= model.shortfall_
    assert_allclose(model.shortfall_, truth.values[12:].sum(), rtol=0.1)
    assert StreamingPCA(4, solver="exact", **options).fit(X).shortfall_ == 0


@every_solver
def test_changing_an_attribute_in_place_has_no_effect(solver):
    meddled, alone = (StreamingPCA(2, solver=solver).fit(B[:500]) for _ in "ab")
    for name in ("components_", "mean_", "scale_", "explained_variance_"):
        getattr(meddled, name)[:] *= -1
    assert_array_equal(meddled.transform(B), alone.transform(B))
    assert_array_equal(meddled.partial_fit(B).components_, alone.partial_fit(B).components_)


@every_solver
@pytest.mark.parametrize("hold", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(("scale", "unit"), [(True, 1), (False, 0)])
def test_a_row_too_small_to_square_is_refused_when_it_arrives(solver, hold, scale, unit):
    X = np.column_stack([unit * B[:400], np.zeros(400)])
    model = feed(StreamingPCA(2, solver=solver, scale=scale), X, 100)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="Column 3 of X is at most 1e-200"):
        model.partial_fit(hold([[0, 0, 0, 1e-200]]))
    assert pickle.dumps(model) == before
    model.partial_fit([[1, 2, 3, 4]]).partial_fit(hold([[0, 0, 0, 1e-200]]))
    assert model.explained_variance_[0] > 0


@pytest.mark.parametrize("size", [1, 8, 300])
def test_nothing_is_solved_between_the_first_rows_and_a_reading(size, monkeypatch):
    solves, solve = [], _core.Summary.findings
    monkeypatch.setattr(_core.Summary, "findings", lambda *args: solves.append(1) or solve(*args))
    model = feed(StreamingPCA(3), decaying(900, 20), size)
    assert len(solves) == 1
    model.transform(model.components_)
    assert len(solves) == 2


@summing_solvers
def test_signs_follow_an_axis_that_turns_while_nobody_reads(solver):
    angles = np.linspace(0, np.pi, 6000)[:, None]
    axis = np.hstack([np.cos(angles), np.sin(angles), np.zeros((6000, 18))])
    X = 5 * gaussian(6000, 1, 1) * axis + 0.3 * gaussian(6000, 20)
    model = StreamingPCA(1, solver=solver, half_life=200).fit(X[:100])
    assert model.components_[0, 0] > 0.9
    assert feed(model, X[100:], 50).components_[0, 0] < -0.9


@summing_solvers
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"half_life": 1e12}], ids=str)
def test_whole_batches_of_no_weight_may_hold_fill_values(solver, options):
    X = (decaying(1500, 30, 0.5) * 1e-4).astype(np.float32)
    counts = (np.arange(1500) // 300 % 2 == 1) & (np.arange(1500) % 7 > 0)
    truth = reference(X[counts], scale="scale" in options)
    X[~counts] = np.resize([9.97e36, -3.4e38], (np.count_nonzero(~counts), 1))
    model = feed(StreamingPCA(3, solver=solver, **options), X, 100, counts)
    assert_allclose(model.explained_variance_, truth.values[:3], rtol=1e-4)
    assert_allclose(np.abs(model.components_), np.abs(truth.components[:3]), atol=1e-3)


@pytest.mark.parametrize(("half_life", "weight"), [(None, 1 / 2000), (100, 1.01 / 144)])
def test_weights_that_barely_pass_one_are_doubted_when_read(half_life, weight):
    weights = np.full(2000, weight, np.float32) * (0.5 if half_life else 1)
    model = feed(StreamingPCA(2, half_life=half_life), B, 500, weights)
    with pytest.warns(RuntimeWarning, match="sums to only.*Multiply"):
        model.transform(B)


def test_weights_never_touch_scores():
    weights = np.linspace(0.5, 3, 2000)
    model = StreamingPCA(2)
    scores = model.fit_transform(
        lambda: zip(in_batches(B, 700)(), in_batches(weights, 700)(), strict=True)
    )
    assert_allclose(scores, reference(B, weights).scores(2), atol=1e-9)
