"""Divisors, bounds and chosen columns, against doing it by hand."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, _core, load, rules, save
from hebbpca._core import Decoding, Frame, Precision
from hebbpca._rows import open_rows
from oracles import assert_matches, decaying, gaussian, reference
from routes import CONTAINERS, Route, to_numpy

RNG = np.random.default_rng(0)
# Heavy tails, in columns from full to nearly empty. Some zeros lie outside the bounds.
X = (decaying(500, 60, 0.7) ** 3 + 2) * (RNG.random((500, 60)) < np.linspace(1, 0.05, 60))
DIVISORS = 0.5 + RNG.random(60)


def by_hand(rows, weights, center, scale, clip):
    plain = reference(X, weights, center, scale is True)
    divisors = plain.scale if isinstance(scale, bool) else scale
    return (
        np.clip((rows - plain.mean) / divisors, -(clip or np.inf), clip or np.inf),
        plain.mean,
        divisors,
    )


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
@pytest.mark.parametrize(
    ("center", "scale", "clip", "weights"),
    [
        (True, DIVISORS, None, None),
        (True, True, 2, None),
        (True, True, 0.3, 1 + np.arange(500) % 3),
        (False, DIVISORS, 3, None),
        (True, False, 1, None),
    ],
    ids=["divisors", "clip", "tight clip", "uncentred", "unscaled"],
)
def test_scale_and_clip_are_doing_it_by_hand(container, solver, center, scale, clip, weights):
    route = Route(solver, container)
    model = route.fit(X, 4, weights, center=center, scale=scale, clip=clip)
    Z, mean, divisors = by_hand(X, weights, center, scale, clip)
    truth = reference(Z, weights, center)
    assert_matches(model, truth)
    assert_allclose(model.mean_, mean)
    assert_allclose(model.scale_, divisors)

    new = 2 * X[:50]
    centred = by_hand(new, weights, center, scale, clip)[0] - truth.mean
    scores = centred @ model.components_.T
    assert_allclose(route.transform(model, new), scores, atol=1e-9)
    errors = (((centred - scores @ model.components_) * divisors) ** 2).sum(axis=1)
    assert_allclose(to_numpy(model.reconstruction_error(route.hold(new))), errors)


def test_entries_that_repeat_a_column_are_clipped_as_their_sum():
    whole = scipy.sparse.csr_array(X)
    halves = scipy.sparse.csr_array(
        (np.repeat(whole.data / 2, 2), np.repeat(whole.indices, 2), 2 * whole.indptr), X.shape
    )
    assert_matches(
        HebbianPCA(4, scale=True, clip=1).fit(halves), reference(by_hand(X, None, True, True, 1)[0])
    )


def test_clipped_sparse_rows_are_never_dense():
    rng = np.random.default_rng(0)
    rows = scipy.sparse.random_array((20_000, 20_000), density=2e-4, format="csr", random_state=rng)
    tracemalloc.start()
    HebbianPCA(2, scale=True, clip=10, tol=1e-2).fit_transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 20


@pytest.mark.parametrize("container", CONTAINERS)
def test_infinity_is_not_clipped_away(container):
    model, bad = HebbianPCA(2, clip=1).fit(X), X.copy()
    bad[7, 59] = np.inf
    with pytest.raises(ValueError, match="infinity, first at row 7, column 59"):
        Route("auto", container).transform(model, bad)


def test_the_bounds_are_stored(tmp_path):
    model = HebbianPCA(2, scale=DIVISORS, clip=1).fit(X)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").transform(3 * X), model.transform(3 * X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": DIVISORS[:5]}, r"each of the 60 columns; got shape \(5,\)"),
        ({"scale": DIVISORS * (np.arange(60) != 9)}, "got 0.0 for column 9"),
        ({"scale": DIVISORS * np.nan}, "got nan for column 0"),
        ({"scale": pd.Series(DIVISORS)[::-1]}, "one order"),
        ({"clip": 0}, "clip must.*got 0"),
    ],
)
def test_bad_divisors_and_bounds(options, message):
    with pytest.raises(ValueError, match=message):
        HebbianPCA(2, **options).fit(pd.DataFrame(X))


@pytest.mark.parametrize("hold", [np.float32, np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.usefixtures("isa")
def test_chosen_columns_with_gaps(hold):
    holed = np.where(gaussian(500, 60, 1) > 1, np.nan, X.astype("f4").astype("f8"))
    columns, weights = np.arange(1, 60)[np.arange(59) % 9 > 0], 1.0 + np.arange(500) % 3
    rows, values = (
        open_rows(hold(holed), weights, n_threads=2),
        np.ma.masked_invalid(holed[:, columns]),
    )
    moments, mean = (
        rows.moments(Decoding(columns, has_gaps=True)),
        np.ma.average(values, 0, weights),
    )
    assert_array_equal(moments.observed, weights @ ~values.mask)
    assert_allclose(moments.mean, mean)
    assert_allclose(moments.scatter, weights @ (values - mean).filled(0) ** 2)

    Z, W = (values - mean).filled(0) * np.sqrt(weights)[:, None], gaussian(len(columns), 3)
    operator = rows.operator(Frame(mean, np.ones(len(columns)), 0, Decoding(columns, fill=mean)))
    assert_allclose(operator.hebbian(W, Precision.float64), Z.T @ (Z @ W), atol=1e-9)


@pytest.mark.parametrize("p", [3, 40])
@pytest.mark.usefixtures("isa")
def test_the_fused_product_is_the_twin_of_hebbs_rule(p):
    W = gaussian(60, p)
    operator = open_rows(X, n_threads=2).operator(Frame(np.zeros(60), np.ones(60)))
    assert_allclose(operator.hebbian(W, Precision.float64), rules.Hebb(W).gradient(X), atol=1e-8)


@pytest.mark.parametrize("container", ["csr", "batches"])
def test_the_solver_works_on_the_columns_in_use(container, monkeypatch):
    widths, solve, places = [], _core.solve, 1000 * np.arange(60)
    monkeypatch.setattr(
        _core, "solve", lambda a, *rest: widths.append(a.n_features) or solve(a, *rest)
    )
    narrow = scipy.sparse.csr_array(X)
    wide = scipy.sparse.csr_array(
        (narrow.data, places[narrow.indices], narrow.indptr), (500, 2**16)
    )
    model = HebbianPCA(4).fit(wide if container == "csr" else lambda: [wide[:200], wide[200:]])
    truth = reference(X)
    assert widths == [60]
    assert_allclose(model.components_[:, places], truth.components[:4], atol=1e-7)
    assert np.count_nonzero(model.components_) == 4 * 60
    assert_allclose(model.noise_variance_, truth.values[4:].sum() / (2**16 - 4))


def test_errors_of_sparse_rows_with_one_large_column_stay_sparse(monkeypatch):
    rows = X * np.r_[1e6, np.ones(59)]
    model = HebbianPCA(3).fit(rows)
    expected = model.reconstruction_error(rows)
    monkeypatch.setattr(type(open_rows(rows, n_threads=1)), "framed", None)
    assert_allclose(model.reconstruction_error(scipy.sparse.csr_array(rows)), expected, rtol=1e-8)
