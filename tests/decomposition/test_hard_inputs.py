"""The hard inputs and the laws of tests/hard_inputs, through scikit-learn's interface."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from hebbpca.decomposition import PCA, IncrementalPCA, TruncatedSVD
from oracles import B, assert_orthonormal, decaying, gaussian, graded_values, reference
from routes import CONTAINERS, to_numpy

MODELS = {
    "auto": PCA,
    "full": partial(PCA, svd_solver="full"),
    "svd": TruncatedSVD,
    "batches": partial(IncrementalPCA, batch_size=7),
    "one batch": partial(IncrementalPCA, batch_size=10**9),
}
each_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def assert_right(model, X, accuracy):
    """The singular values are an SVD's, and the variances are those of the scores."""
    X, (k, _) = X.astype(float), model.components_.shape
    is_centred = not isinstance(model, TruncatedSVD)
    values = reference(X, center=is_centred).values
    floor = 64 * 2.0**-52 * values.sum()
    squares = model.singular_values_.astype(float) ** 2 / (len(X) - 1)
    assert_allclose(squares, values[:k], rtol=accuracy, atol=floor)
    assert_orthonormal(model.components_, 10 * accuracy)
    centred = reference(X).standardized
    variances = (centred @ model.components_.T).var(axis=0, ddof=is_centred)
    assert_allclose(model.explained_variance_, variances, rtol=accuracy, atol=floor)
    total = centred.var(axis=0, ddof=is_centred).sum() or 1
    shares = model.explained_variance_ratio_
    assert_allclose(shares, variances / total, rtol=accuracy, atol=floor / total)


HARD = {
    "far mean, float32": ((B + 1e4).astype("f4"), 3, 1e-4),
    "far mean": (B + 1e5, 1, 1e-8),
    "tiny, float32": ((B * 1e-15).astype("f4"), 2, 1e-4),
    "huge, float32": ((B * 1e25).astype("f4"), 2, 1e-4),
    "tiny": (B * 1e-100, 2, 1e-8),
    "huge": (B * 1e100, 2, 1e-8),
    "flat": (gaussian(400, 200), 5, 1e-8),
    "rank 4": (gaussian(50, 4) @ gaussian(4, 12, 1), 8, 1e-8),
    "repeated": (np.tile(np.eye(12), (5, 1)), 9, 1e-8),
    "constant": (np.full((20, 3), 7.0), 2, 1e-8),
    "zeros": (np.zeros((20, 3)), 2, 1e-8),
}


@each_model
@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("X", "k", "accuracy"), HARD.values(), ids=HARD)
def test_hard_numbers(make, hold, X, k, accuracy):
    assert_right(make(k).fit(hold(X)), X, accuracy)


@pytest.mark.parametrize("make", [make for name, make in MODELS.items() if name != "svd"])
@pytest.mark.parametrize(
    "X",
    [
        load_breast_cancer().data,
        load_breast_cancer().data.astype("f4"),
        gaussian(300, 4) * [1, 1, 1, 7e8] + [0, 0, 0, 1.7e12],
    ],
    ids=["cancer", "cancer in float32", "milliseconds"],
)
def test_each_variance_is_right_whatever_the_columns_units(make, X):
    assert_allclose(make(X.shape[1]).fit(X).explained_variance_, graded_values(X), rtol=1e-4)


def test_batches_warn_when_they_have_discarded_too_much():
    # Each batch has strong columns of its own, which crowd out the one that is always on.
    model, strengths = IncrementalPCA(1), 3 * np.repeat(np.eye(10), 30, axis=1)
    strengths[:, 0] = 1
    for seed, row in enumerate(strengths):
        model.partial_fit(gaussian(300, 300, seed) * row)
    with pytest.warns(ConvergenceWarning, match="cannot vouch"):
        model.transform(np.zeros((1, 300)))


def test_an_svd_takes_a_huge_mean_out_or_warns():
    with pytest.warns(ConvergenceWarning, match="Subtract an offset"):
        assert not TruncatedSVD(2).fit(B + 1e14).converged_
    for X in (B + 1e8, B + np.array([1e8, 0, 0])):
        truth = np.linalg.svd(X, compute_uv=False)
        assert_allclose(TruncatedSVD(3).fit(X).singular_values_, truth, rtol=1e-6)


@each_model
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_kind_of_rows(make, container):
    X, hold = decaying(60, 6), CONTAINERS[container]
    model, clean = make(3), make(3).fit(X)
    assert_allclose(to_numpy(model.fit_transform(hold(X))), clean.transform(X), atol=1e-8)
    assert_allclose(model.explained_variance_, clean.explained_variance_)


@pytest.mark.parametrize("container", ["csr", "slices", "batches", "dask"])
def test_bytes_give_float64_wherever_they_are(container):
    X, hold = np.random.default_rng(0).integers(0, 256, (60, 6), "u1"), CONTAINERS[container]
    scores = PCA(3).fit_transform(hold(X))
    assert scores.dtype == np.float64
    assert_allclose(to_numpy(scores), PCA(3).fit_transform(X.astype(float)), atol=1e-9)


@each_model
def test_a_memmap_of_bytes_is_neither_written_to_nor_converted(make, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).integers(0, 256, (40_000, 50), "u1"))
    X, model = np.load(tmp_path / "X.npy", mmap_mode="r"), make(2)
    tracemalloc.start()
    model.fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def assert_refused(model, call, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call()
    assert pickle.dumps(model) == before


@each_model
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.where(np.arange(3) == 1, np.nan, B), "NaN, first at row 0, column 1"),
        (np.empty((0, 3)), r"0 sample\(s\)"),
        (np.ones(5), r"shape \(5,\)"),
        (B + 1j, "complex128"),
        (B[:, :1], "n_components=2.*n_features"),
    ],
)
def test_bad_rows_leave_the_model_as_it_was(make, X, message):
    model = make(2).fit(B)
    assert_refused(model, lambda: model.fit(X), message)


@pytest.mark.parametrize("check_input", [False, True])
def test_a_bad_batch_leaves_the_model_as_it_was(check_input):
    model = IncrementalPCA(2).partial_fit(B[:50])
    add = partial(model.partial_fit, check_input=check_input)
    assert_refused(model, lambda: add(B[:5] * np.inf), "infinity")
    assert_refused(model, lambda: add(B[:5, :2]), "IncrementalPCA is expecting 3")
    model.set_params(n_components=1)
    assert_refused(model, lambda: add(B[:5]), "so far has 2 components")


def test_single_rows_empty_batches_and_a_generator():
    model = IncrementalPCA(2)
    assert_refused(model, lambda: model.partial_fit(B[:0]), "0 samples")
    assert_array_equal(model.partial_fit(B[:1]).explained_variance_, 0)
    assert_right(model.partial_fit(B[:0]).partial_fit(iter([B[1:9], B[9:]])), B, 1e-8)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        *(
            (make, "n_components", v)
            for make in (PCA, TruncatedSVD, IncrementalPCA)
            for v in (-1, 2.5)
        ),
        *((make, "tol", -1) for make in (PCA, TruncatedSVD)),
        (PCA, "svd_solver", "lanczos"),
        (PCA, "iterated_power", "many"),
        (PCA, "n_oversamples", 0),
        (PCA, "power_iteration_normalizer", "qr"),
        (PCA, "copy", "no"),
        (TruncatedSVD, "algorithm", "full"),
        (TruncatedSVD, "n_iter", -1),
        (IncrementalPCA, "batch_size", 0),
        (IncrementalPCA, "whiten", "no"),
    ],
)
def test_a_bad_argument_is_quoted(make, name, value):
    model = make(**{name: value})
    assert_refused(model, lambda: model.fit(B), f"{name} must.*got {value!r}")


@pytest.mark.parametrize(
    ("options", "residual"),
    [({}, 1e-8), ({"svd_solver": "full", "tol": 0.5}, 1e-12), ({"tol": 7}, 1e-3)],
    ids=str,
)
def test_the_method_and_tol_set_the_residual(options, residual):
    X = scipy.sparse.random_array((1500, 1200), density=0.005, random_state=0).tocsr()
    model = PCA(2, **options).fit(X)
    V, scores = model.components_.T, model.transform(X)
    errors = X.T @ scores / 1499 / model.explained_variance_ - V
    assert np.linalg.norm(errors, axis=0).max() < residual
    assert model.residuals_.max() < residual


@given(st.sampled_from(list(MODELS)), st.integers(0, 2**31), st.data())
def test_any_shape_rank_type_and_size(name, seed, data):
    rng = np.random.default_rng(seed)
    N, n = rng.integers(2, 80), rng.integers(1, 40)
    rank, k = rng.integers(1, min(N, n) + 1, 2)
    X = rng.standard_normal((N, rank)) * 0.8 ** np.arange(rank) @ rng.standard_normal((rank, n))
    X += data.draw(st.sampled_from([0, 1, 100]))
    dtype = data.draw(st.sampled_from(["f4", "f8", ">f8", "i2", "?"]))
    X = X * 10.0 ** rng.integers(-12, 12) if "f" in dtype else X.round()
    X = X.astype(dtype, order=data.draw(st.sampled_from("CF")))
    model = MODELS[name](k).fit(X)
    assert_right(model, X, 1e-3 if dtype == "f4" else 1e-7)
    expected = (X.astype(float) - model._frame().centre) @ model.components_.T
    slack = (1e-5 if dtype == "f4" else 1e-11) * np.abs(X.astype(float)).max()
    assert_allclose(model.transform(X), expected, atol=slack)
