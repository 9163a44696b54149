"""An answer within tol or a warning, on data drawn to tempt a silent wrong one."""

import warnings

import numpy as np
import scipy.sparse
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA
from oracles import decaying, graded_values, reference
from routes import CONTAINERS, ROUTES, SOLVED_ROUTES, in_batches, to_numpy

seeds = st.integers(0, 2**31)
solved_routes = st.sampled_from(SOLVED_ROUTES)
few_examples = settings(max_examples=settings().max_examples // 4)


def warnings_of(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return call(), caught


@st.composite
def spiked_spectra(draw, tol):
    """A few clear values, spikes of 1.5 to 1,000 tolerances, and a bulk that is flat or nearly."""
    n = draw(st.sampled_from([50, 700, 10_000]))
    clear = draw(st.lists(st.floats(2, 1e3), max_size=3))
    spikes = draw(st.lists(st.sampled_from([1.5, 4, 20, 150, 1000]), min_size=1, max_size=6))
    width = draw(st.sampled_from([0, 0.3, 10, 300]))
    bulk = 1 - np.linspace(0, min(width * tol, 1), n)
    return np.sort(np.r_[clear, 1 + tol * np.array(spikes), bulk])[::-1]


@given(
    st.sampled_from([1e-1, 1e-2, 1e-3, 1e-4, 1e-6]),
    st.sampled_from(["auto", "lanczos", "sanger"]),
    seeds,
    st.data(),
)
def test_no_leading_value_is_passed_over(tol, solver, seed, data):
    values, k = data.draw(spiked_spectra(tol)), data.draw(st.integers(1, 8))
    X = scipy.sparse.diags_array(np.sqrt(values * (len(values) - 1))).tocsr()
    skipped = data.draw(st.none() | st.integers(0, 5))  # by a start on later eigenvectors
    init = None if skipped is None else np.eye(k, len(values), skipped)
    max_iter = 60 if solver == "sanger" else None
    model = HebbianPCA(
        k, solver=solver, tol=tol, init=init, center=False, max_iter=max_iter, random_state=seed
    )
    _, caught = warnings_of(lambda: model.fit(X))
    assert model.converged_ == (not caught)
    if caught:
        assert solver == "sanger"
    else:
        # Each value is within tol of a true one, and the search allows as much again on each side.
        assert_allclose(model.explained_variance_, values[:k], rtol=3 * tol)


@given(
    solved_routes,
    seeds,
    st.lists(st.integers(2, 20), min_size=1, max_size=4),
    st.booleans(),
    st.data(),
)
def test_huge_columns_erase_nothing_in_silence(route, seed, powers, repeats, data):
    rng = np.random.default_rng(seed)
    shape = data.draw(st.sampled_from([(200, 8), (200, 60), (25, 90)]))
    X, k = decaying(*shape, 0.85, seed), data.draw(st.integers(1, 8))
    huge = rng.choice(shape[1], len(powers), replace=False)
    if repeats:  # they share all but a thousandth of their variation
        X[:, huge] = X[:, huge[:1]] + 1e-3 * X[:, huge]
    X[:, huge] *= 10.0 ** np.array(powers)
    options = {"max_iter": 300} if route.solver == "sanger" else {}
    model, caught = warnings_of(lambda: route.fit(X, k, **options))
    assert model.converged_ == (not caught)
    if caught:
        assert route.solver == "sanger" or (repeats and "Column" in str(caught[0].message))
    else:
        assert_allclose(
            model.explained_variance_, graded_values(X)[:k], rtol=1e-6 if repeats else 1e-8
        )


@given(st.sampled_from(ROUTES), seeds, st.integers(-30, 30), st.integers(0, 8))
def test_rounding_in_a_constant_column_is_never_scaled_up(route, seed, power, roundings):
    X, rng = decaying(80, 4, 0.5), np.random.default_rng(seed)
    constant = 10.0**power * (1 + 2.0**-52 * rng.integers(-roundings, roundings + 1, 80))
    model = route.fit(np.column_stack([X, constant]), 4, scale=True)
    assert model.scale_[4] == 1
    assert_allclose(model.explained_variance_, reference(X, scale=True).values, rtol=1e-7)


@given(st.sampled_from(ROUTES), seeds, st.floats(-12, 20))
def test_weights_of_any_total_give_the_variances_or_say_why_not(route, seed, power):
    X, weights = decaying(300, 4, 0.5), np.random.default_rng(seed).random(300)
    weights *= (1 + 10**power) / weights.sum()
    try:
        model, caught = warnings_of(lambda: route.fit(X, 2, weights))
    except ValueError as error:
        caught = [error]
    if caught:
        assert power < 1
        assert all("sample_weight" in str(each) for each in caught)
    else:
        assert power > -1
        assert_allclose(model.explained_variance_, reference(X, weights).values[:2], rtol=1e-7)


@few_examples
@given(
    st.sampled_from(["exact", "lanczos"]),
    st.integers(2, 60),
    st.integers(1_000, 10_000),
    st.floats(0.01, 100),
)
@example("exact", 2, 1_000, 6.857981435976875)
def test_long_sparse_sums_are_as_accurate_as_is_reported(solver, n, repeats, value):
    n_rows = n * repeats
    X = scipy.sparse.csr_array(
        (np.full(n_rows, value), np.arange(n_rows) % n, np.arange(n_rows + 1))
    )
    model, caught = warnings_of(lambda: HebbianPCA(n, solver=solver).fit(X))
    assert not caught
    assert_allclose(model.explained_variance_[:-1], repeats * value**2 / (n_rows - 1), rtol=1e-12)
    assert model.explained_variance_[-1] == 0


WEIGHTED = {
    "pairs": lambda X, w: lambda: zip(in_batches(X, 17)(), in_batches(w, 17)(), strict=True),
    "sparse pair": lambda X, w: lambda: [(scipy.sparse.csr_array(X), w)],
}


@given(st.sampled_from([*CONTAINERS, *WEIGHTED]), st.booleans(), st.booleans(), seeds)
def test_whatever_can_be_fitted_is_scored_as_the_plain_array(kind, scale, whiten, seed):
    X, weights = decaying(60, 5, 0.6, seed), 0.5 + np.random.default_rng(seed).random(60)
    held = CONTAINERS[kind](X) if kind in CONTAINERS else WEIGHTED[kind](X, weights)
    model = HebbianPCA(3, scale=scale, whiten=whiten)
    assert_allclose(to_numpy(model.fit_transform(held)), model.transform(X), atol=1e-12)
    for method in (model.transform, model.reconstruction_error, model.score_samples):
        assert_allclose(to_numpy(method(held)), method(X), atol=1e-10)
