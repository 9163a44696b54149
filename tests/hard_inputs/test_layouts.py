"""Data as users really hold them give the same result as a clean array."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, StreamingPCA
from oracles import assert_matches, decaying, gaussian, reference
from routes import CONTAINERS, ROUTES, Route

COUNTS = np.clip(np.round(decaying(210, 67) * 20), 0, 100)
SOLVERS = [route for route in ROUTES if route.container == "dense"]


def unaligned(X):
    return np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def in_records(X):
    records = np.zeros(X.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "fortran float32": lambda X: np.asfortranarray(X, "f4"),
    "fortran uint8": lambda X: np.asfortranarray(X, "u1"),
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "reversed columns": lambda X: X[:, ::-1].copy()[:, ::-1],
    "unaligned": unaligned,
    "records": in_records,
    "matrix": lambda X: X.view(np.matrix),
    "nothing masked": np.ma.array,
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: "i1", 1: "f4", 2: "Int64", 3: object}),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "filled sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 20)),
    "arrow": lambda X: pa.table({f"x{j}": column for j, column in enumerate(X.T)}),
    **{
        dtype: lambda X, dtype=dtype: X.astype(dtype)
        for dtype in [">f8", ">f4", ">i2", "f2", "g", "O", "i1", "u1", "u2", "i4", "u4", "i8", "u8"]
    },
}


@pytest.mark.parametrize("route", SOLVERS, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dense_layouts(route, layout):
    X = LAYOUTS[layout](COUNTS)
    model = route.model(2).fit(X)
    dtype = model.components_.dtype
    is_narrow = layout in ("fortran float32", "fortran uint8", ">f4", "f2", "i1", "u1")
    assert dtype == (np.float32 if is_narrow else np.float64)
    clean = route.model(2).fit(COUNTS.astype(dtype))
    assert_allclose(model.components_, clean.components_, atol=1e-6)
    assert_allclose(model.transform(X), clean.transform(COUNTS), atol=1e-4)
    assert_array_equal(np.asarray(X, float), COUNTS)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", [bool, "u1", "i2", "i8"])
def test_whole_numbers_in_every_container(container, dtype):
    X = (COUNTS > 20 if dtype is bool else COUNTS).astype(dtype)
    route = Route("auto", container)
    model = route.fit(X, 2)
    assert_matches(model, reference(X), 1e-4)
    scores = route.transform(model, X)
    assert scores.dtype == (np.float32 if X.itemsize == 1 else np.float64)
    assert_allclose(scores, reference(X).scores(2), atol=1e-4)


def with_wide_indices(X):
    X = scipy.sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_unaligned_arrays(X):
    X = scipy.sparse.csr_array(X)
    X.data, X.indices, X.indptr = map(unaligned, (X.data, X.indices, X.indptr))
    return X


def with_repeats_out_of_order(X):
    X = scipy.sparse.csr_array(X)
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    order = np.argsort(np.tile(rows, 2) + np.random.default_rng(0).random(2 * X.nnz))
    data = np.concatenate([X.data + 5, np.full(X.nnz, -5)])
    return scipy.sparse.csr_array(
        (data[order], np.tile(X.indices, 2)[order], 2 * X.indptr), X.shape
    )


SPARSE_LAYOUTS = {
    **{
        name: getattr(scipy.sparse, name)
        for form in ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")
        for name in (f"{form}_array", f"{form}_matrix")
    },
    "blocks": lambda X: scipy.sparse.bsr_array(X, blocksize=(2, 3)),
    "int64 indices": with_wide_indices,
    "unaligned": with_unaligned_arrays,
    "repeats": with_repeats_out_of_order,
    "coo repeats": lambda X: with_repeats_out_of_order(X).tocoo(),
}


@pytest.mark.parametrize("route", SOLVERS, ids=str)
@pytest.mark.parametrize("layout", SPARSE_LAYOUTS)
def test_sparse_layouts(route, layout):
    rng = np.random.default_rng(0)
    clean = (
        COUNTS[:70, :9] * (rng.random((70, 9)) < np.linspace(1, 0, 9)) * (rng.random((70, 1)) < 0.8)
    )
    X = SPARSE_LAYOUTS[layout](clean)
    before = {name: a.copy() for name, a in vars(X).items() if isinstance(a, np.ndarray)}
    model = route.model(2).fit(X)
    assert_matches(model, reference(clean))
    assert_allclose(model.transform(X), reference(clean).scores(2), atol=1e-4)
    assert_allclose(model.reconstruction_error(X), model.reconstruction_error(clean), rtol=1e-9)
    for name, array in before.items():
        assert_array_equal(getattr(X, name), array)


@pytest.mark.parametrize("solver", ["auto", "exact", "lanczos"])
def test_far_more_columns_than_rows(solver):
    X = (
        gaussian(100, 200_000).astype(np.float32)
        * np.float32(0.9) ** np.arange(100, dtype="f4")[:, None]
    )
    model = HebbianPCA(10, solver=solver).fit(X)  # an n×n array would take 320 GB
    centred = X - X.mean(axis=0, dtype=float)
    values = np.linalg.eigvalsh(centred @ centred.T / 99)[::-1]
    assert_allclose(model.explained_variance_, values[:10], rtol=1e-5)


@pytest.mark.parametrize("estimator", [HebbianPCA, StreamingPCA])
@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_memmap_is_neither_written_nor_converted(tmp_path, estimator, mode, dtype):
    clean = np.tile(COUNTS, (200, 1)).astype(dtype)
    clean.tofile(tmp_path / "rows")
    X = np.memmap(tmp_path / "rows", dtype, mode, shape=clean.shape)
    tracemalloc.start()
    model = estimator(2)
    scores = model.fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size / 2
    assert_allclose(scores[:210], reference(COUNTS).scores(2), atol=1e-3)
    assert (tmp_path / "rows").read_bytes() == clean.tobytes()


def test_more_than_two_billion_elements(tmp_path):
    n_rows, n_cols = 2**22 + 2**10, 512
    X = np.memmap(tmp_path / "holes", np.uint8, "w+", shape=(n_rows, n_cols))
    X[-100:, -1] = 200
    model = HebbianPCA(1, solver="lanczos").fit(X)
    variance = 200**2 * 100 * (1 - 100 / n_rows) / (n_rows - 1)
    assert_allclose(model.explained_variance_, variance, rtol=1e-5)
    assert_allclose(model.transform(X)[-101:-99, 0], [0, 200], atol=1e-2)


@pytest.mark.parametrize("route", SOLVERS, ids=str)
def test_a_seed_fixes_the_bits_and_threads_change_only_rounding(route):
    X = decaying(3000, 120, 0.6)
    first, again, alone = (route.fit(X, 3, n_threads=n) for n in (5, 5, 1))
    assert_array_equal(first.components_, again.components_)
    assert_allclose(first.components_, alone.components_, atol=1e-8)
