"""Laws that hold for any data."""

import re
import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from oracles import assert_orthonormal, decaying, gaussian, reference
from routes import ROUTES

routes = st.sampled_from([route for route in ROUTES if route.solver != "stream_block"])
seeds = st.integers(0, 2**31)


@st.composite
def matrices(draw):
    rng = np.random.default_rng(draw(seeds))
    n_rows = draw(st.integers(2, 30) | st.integers(2, 700))
    n_cols = draw(st.integers(1, 30) | st.integers(1, 260))
    rank = draw(st.integers(1, n_cols))
    ratio, copies = draw(st.sampled_from([1, 0.97, 0.7, 0.1])), draw(st.sampled_from([1, 1, 3, 9]))
    left, right = (np.linalg.qr(rng.standard_normal((n, rank)))[0] for n in (n_rows, n_cols))
    rank = left.shape[1]
    X = left * ratio ** (np.arange(rank) // copies) @ right[:, :rank].T * np.sqrt(n_rows)
    X *= 10 ** (rng.standard_normal(n_cols) * draw(st.sampled_from([0, 0, 2])))
    X += draw(st.sampled_from([0, 1, 1e3, 1e7]))
    X *= rng.random(X.shape) < draw(st.sampled_from([1, 1, 0.5, 0.05]))
    dtype = draw(st.sampled_from(["f4", "f8", "i2", "?"]))
    if dtype in ("i2", "?"):
        X = np.round(X / (np.abs(X).max() or 1) * (1000 if dtype == "i2" else 2))
    else:
        X *= 10.0 ** draw(st.integers(-20, 20))
    return X.astype(dtype, order=draw(st.sampled_from("CF")))


def names_a_huge_column(caught):
    return all(re.match(r"Column \S+ varies so much more", str(each.message)) for each in caught)


def names_huge_means(caught):
    return all(str(each.message).startswith("The means of X") for each in caught)


def without_rounding_noise(X, weights, is_single):
    """X in float64, with each column that varies only by rounding set to its mean."""
    X, first = X.astype(float), X[0].astype(float)
    offset = np.average(X - first, axis=0, weights=weights)
    deviation = np.sqrt(np.average((X - first - offset) ** 2, axis=0, weights=weights))
    is_constant = deviation <= (2.0**-22 if is_single else 2.0**-47) * np.abs(first + offset)
    return np.where(is_constant, first + offset, X)


@given(matrices(), routes, st.booleans(), st.booleans(), st.booleans(), st.data())
def test_the_answer_is_right_or_is_said_to_be_wrong(X, route, center, scale, weighted, data):
    k = data.draw(st.integers(1, min(X.shape)) | st.integers(1, min(*X.shape, 12)))
    weights = 1 + np.arange(len(X)) % 3 if weighted else None
    options = {"max_iter": 300} if route.solver == "sanger" else {}
    with warnings.catch_warnings(
        record=True, action="always", category=ConvergenceWarning
    ) as caught:
        model = route.fit(X, k, weights, center=center, scale=scale, **options)
    if caught:
        assert (
            route.solver == "sanger"
            or names_a_huge_column(caught)
            or (not center and names_huge_means(caught))
        )
        assert route.is_stream or not model.converged_
        return
    is_single = model.components_.dtype == np.float32
    truth = reference(
        without_rounding_noise(X, weights, is_single) if scale else X, weights, center, scale
    )
    tol, floor = 1e-4 if is_single else 1e-8, 32 * 2.0**-52 * truth.values.sum()
    # A mean is a float64. Its rounding δ adds δ² to a variance. Merging means adds δσ to a
    # stream's, and puts a column's scale off by the share δ/σ.
    delta = 2.0**-51 * np.linalg.norm(np.abs(X.astype(float)).max(axis=0) / truth.scale)
    trace = truth.values.sum()
    input_error = delta**2 + delta * (trace if scale else route.is_stream * trace**0.5)
    assert_allclose(
        model.explained_variance_, truth.values[:k], rtol=10 * tol, atol=floor + input_error
    )
    assert_orthonormal(model.components_, 11 * tol)
    if not is_single and input_error < floor / 4:
        assert truth.residuals(model, tol).max() < 2 * tol


@given(routes, seeds)
def test_rotating_turns_the_components_and_nothing_else(route, seed):
    X, rotation = decaying(40, 6, 0.5), np.linalg.qr(gaussian(6, 6, seed))[0]
    before, after = route.fit(X, 3), route.fit(X @ rotation, 3)
    assert_allclose(after.explained_variance_, before.explained_variance_, rtol=1e-8)
    assert_allclose(
        np.abs(before.components_ @ rotation @ after.components_.T), np.eye(3), atol=1e-7
    )


@given(routes, seeds, st.floats(-1e6, 1e6))
def test_shifting_and_reordering_move_the_mean_and_nothing_else(route, seed, shift):
    X = decaying(40, 6, 0.5)
    before, after = (
        route.fit(X, 3),
        route.fit(np.random.default_rng(seed).permutation(X) + shift, 3),
    )
    assert_allclose(after.mean_, before.mean_ + shift, rtol=1e-13, atol=1e-13)
    assert_allclose(after.explained_variance_, before.explained_variance_, rtol=1e-8)
    assert_allclose(after.components_, before.components_, atol=1e-7)
