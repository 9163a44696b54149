"""Gaps, however they are held, give the same answer, and `impute` gives back the same kind."""

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from gap_oracles import factor_rows, with_gaps
from hebbpca import HebbianPCA, Weighted
from routes import Sliceable, in_batches, on_device, to_numpy

X = with_gaps(np.round(10 * factor_rows(90, 7, 2)))
X[:, 3] = np.nan
X.setflags(write=False)
GAPS, NAMES = np.isnan(X), list("abcdefg")
WEIGHTS = 1 + np.arange(90) % 3


def arrow_table():
    columns = [pa.array(np.nan_to_num(column).astype(int), mask=np.isnan(column)) for column in X.T]
    return pa.table(columns, NAMES)


def memmap(folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def hdf5(folder):
    with h5py.File(folder / "X.h5", "w") as file:
        file["X"] = X
    return h5py.File(folder / "X.h5")["X"]


# Each source, and the kind that `impute` gives for it
SOURCES = {
    "fortran": (lambda _: np.asfortranarray(X), np.ndarray),
    "strided big-endian": (lambda _: X[::-1].repeat(2, 1).astype(">f8")[::-1, ::2], np.ndarray),
    "lists with None": (lambda _: np.where(GAPS, None, X).tolist(), np.ndarray),
    "masked": (lambda _: np.ma.array(np.where(GAPS, np.inf, X), mask=GAPS), np.ma.MaskedArray),
    "masked integers": (lambda _: np.ma.array(np.nan_to_num(X), int, mask=GAPS), np.ma.MaskedArray),
    "pandas": (lambda _: pd.DataFrame(X, columns=NAMES), pd.DataFrame),
    "pandas nulls": (lambda _: pd.DataFrame(X, columns=NAMES).astype("Int64"), pd.DataFrame),
    "polars nulls": (lambda _: pl.from_arrow(arrow_table()), pl.DataFrame),
    "arrow nulls": (lambda _: arrow_table(), pa.Table),
    "xarray": (lambda _: xr.DataArray(X, dims=("time", "place")), xr.DataArray),
    "tensor": (lambda _: torch.tensor(X), torch.Tensor),
    "csr": (lambda _: scipy.sparse.csr_array(X), scipy.sparse.csr_array),
    "memmap": (memmap, np.ndarray),
    "h5py": (hdf5, np.ndarray),
    "zarr": (lambda folder: zarr.create_array(folder / "X.zarr", data=X), np.ndarray),
    "masked slices": (lambda _: Sliceable(np.ma.array(np.nan_to_num(X), mask=GAPS)), np.ndarray),
    "batches": (lambda _: in_batches(X, 40), np.ndarray),
    "dask": (lambda _: da.from_array(X, ((50, 0, 40), 4)), da.Array),
}


def values_of(result):
    if scipy.sparse.issparse(result):
        return result.toarray()
    return np.ma.filled(result, np.nan) if np.ma.isMaskedArray(result) else to_numpy(result)


def fit(rows, missing):
    return HebbianPCA(2, missing=missing, scale=True, tol=1e-7).fit(rows, sample_weight=WEIGHTS)


@pytest.fixture(scope="module", params=["mean", "model"])
def reference(request):
    return fit(X, request.param)


def assert_agrees(model, reference, rows):
    assert_allclose(model.components_, reference.components_, atol=1e-6)
    assert_allclose(model.explained_variance_, reference.explained_variance_, 1e-6)
    for method in ("transform", "impute", "score_samples", "reconstruction_error"):
        expected = getattr(reference, method)(X)
        assert_allclose(values_of(getattr(model, method)(rows)), expected, 1e-6, 1e-6)


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_answer(reference, source, tmp_path):
    make, kind = SOURCES[source]
    rows = make(tmp_path)
    model = fit(rows, reference.missing)
    assert_agrees(model, reference, rows)
    assert type(model.impute(rows)) is kind


def test_a_device_fits_by_means_and_fills_either_way(reference):
    if reference.missing == "mean":
        assert_agrees(fit(on_device(X), "mean"), reference, on_device(X))
        return
    with pytest.raises(ValueError, match=r"cannot be fitted on a device\. Use missing='mean'"):
        fit(on_device(X), "model")
    assert_agrees(reference, reference, on_device(X))


def test_tables_keep_their_labels(reference):
    table = pd.DataFrame(X, pd.date_range("2020-01-01", periods=90), NAMES)
    model = fit(table, reference.missing)
    imputed = model.impute(table)
    assert imputed.index.equals(table.index)
    assert list(imputed.columns) == NAMES
    assert_array_equal(table, X)

    # A column that had no values keeps its nulls.
    for imputed in (model.impute(arrow_table()), model.impute(pl.from_arrow(arrow_table()))):
        columns = pa.table(imputed)
        assert columns.column_names == NAMES
        assert [column.null_count for column in columns.columns] == [0, 0, 0, 90, 0, 0, 0]


@pytest.mark.parametrize("hold", [pd.DataFrame, scipy.sparse.csr_array])
def test_weighted_rows_are_filled_in_their_own_kind(reference, hold):
    filled = reference.impute(Weighted(hold(X), WEIGHTS))
    assert type(filled) is hold
    assert_allclose(values_of(filled), reference.impute(X))


def test_a_dask_table_is_filled_lazily(reference):
    dd = pytest.importorskip("dask.dataframe")
    table = pd.DataFrame(X, np.arange(90) + 5, NAMES)
    model = fit(table, reference.missing)
    imputed = model.impute(dd.from_pandas(table, npartitions=2))
    pd.testing.assert_frame_equal(imputed.compute(), model.impute(table))
