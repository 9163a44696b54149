"""Arrays of other libraries on the host, as X and as `out`."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
import safetensors.numpy
import scipy.sparse.linalg
import torch
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, StreamingPCA, Weighted
from hebbpca._rows import open_rows, readers
from hebbpca.linear import LinearAutoencoder
from oracles import assert_matches, decaying, reference
from routes import Sliceable

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*(beta state|invariant checks)")

X = np.clip(np.round(decaying(200, 12, 0.7) * 3), 0, 7)  # exact in every type
TRUTH = reference(X)


def labelled(rows):
    return xr.DataArray(rows, dims=["time", "columns"])


HOLDERS = {
    "bfloat16": lambda: X.astype(ml_dtypes.bfloat16),
    "float8": lambda: X.astype(ml_dtypes.float8_e5m2),
    "COO tensor": lambda: torch.tensor(X).to_sparse_coo(),
    "CSR tensor": lambda: torch.tensor(X, requires_grad=True).to_sparse_csr(),
    "CSC tensor": lambda: torch.tensor(X).to_sparse_csc(),
    "BSR tensor": lambda: torch.tensor(X).to_sparse_bsr((2, 3)),
    "sparse bfloat16": lambda: torch.tensor(X).bfloat16().to_sparse_coo(),
    "tensor of sparse rows": lambda: torch.tensor(X).to_sparse(1),
    "xarray": lambda: labelled(X),
    "xarray on Dask": lambda: labelled(X).chunk(time=70, columns=5),
    "slices of an xarray": lambda: Sliceable(labelled(X)),
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_they_give_the_same_result(kind):
    rows = HOLDERS[kind]()
    for model in (HebbianPCA(3), StreamingPCA(3)):
        assert_matches(model.fit(rows), TRUTH, 1e-4)
        assert not hasattr(model, "feature_names_in_")
        assert_allclose(np.asarray(model.transform(rows)), TRUTH.scores(3), atol=1e-3)
        errors = np.asarray(model.reconstruction_error(rows))
        assert_allclose(errors, model.reconstruction_error(X), rtol=1e-4)


@pytest.mark.parametrize("kind", ["bfloat16", "CSR tensor", "xarray"])
def test_the_core_reads_them_in_place_and_networks_take_them(kind):
    rows = HOLDERS[kind]()
    held = open_rows(rows, n_threads=1).X
    if kind == "CSR tensor":
        held, values = held.data, rows.values().detach().numpy()
    assert np.shares_memory(held, values if kind == "CSR tensor" else rows)
    found, truth = (LinearAutoencoder(2).fit(data).reconstruction_error(X) for data in (rows, X))
    assert_allclose(found, truth, rtol=1e-2)


def test_a_large_array_of_float8_is_converted_in_slices(monkeypatch):
    monkeypatch.setattr(readers, "BATCH_ELEMENTS", 2000)
    rows = HOLDERS["float8"]()
    assert max(open_rows(rows, n_threads=1).total(lambda batch: [batch.n_rows])) == 16
    assert_matches(HebbianPCA(3).fit(rows), TRUTH, 1e-4)


def test_a_nan_in_bfloat16_is_located():
    rows = HOLDERS["bfloat16"]()
    rows[5, 2] = np.nan
    with pytest.raises(ValueError, match="NaN, first at row 5, column 2"):
        HebbianPCA(3).fit(rows)


@pytest.mark.parametrize("framework", ["numpy", "pt"])
def test_a_slice_of_safetensors(tmp_path, monkeypatch, framework):
    monkeypatch.setattr(readers, "BATCH_ELEMENTS", 1000)
    safetensors.numpy.save_file({"rows": X}, tmp_path / "file")
    with safetensors.safe_open(tmp_path / "file", framework) as file:
        scores = HebbianPCA(3).fit_transform(file.get_slice("rows"))
    assert_allclose(np.asarray(scores), TRUTH.scores(3), atol=1e-7)


@pytest.mark.parametrize("kind", ["xarray", "xarray on Dask"])
def test_an_xarray_as_out(kind):
    out = labelled(np.zeros((200, 3)))
    assert HebbianPCA(3).fit(X).transform(HOLDERS[kind](), out=out) is out
    assert_allclose(out, TRUTH.scores(3), atol=1e-7)


@pytest.mark.parametrize(
    ("held", "remedy"),
    [
        (xr.Dataset({"rows": labelled(X)}), "one of its variables"),
        ("rows.npy", r"np\.load"),
        (Path("rows.csv"), r"pd\.read_csv"),
        (pl.LazyFrame(X), r"X\.collect\(\)"),
        (pyarrow.dataset.dataset(pa.table({"a": X[:, 0]})), r"lambda: X\.to_batches"),
        (scipy.sparse.linalg.aslinearoperator(X), r"linalg\.svd"),
        ({"a": X[:, 0]}, r"pd\.DataFrame\(X\)"),
    ],
)
def test_what_holds_no_rows_gets_the_line_to_write(held, remedy):
    for call in (HebbianPCA(1).fit, HebbianPCA(1).fit(X).transform, LinearAutoencoder(1).fit):
        with pytest.raises(ValueError, match=remedy):
            call(held)
    with pytest.raises(ValueError, match=remedy):
        StreamingPCA(1).fit(iter([held]))


def test_the_lines_that_those_errors_give():
    frame = pl.DataFrame(X)
    for held in (
        frame.lazy().collect_batches,
        pyarrow.dataset.dataset(frame.to_arrow()).to_batches,
    ):
        assert_matches(HebbianPCA(3).fit(held), TRUTH)


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("as_out", [np.asarray, torch.from_numpy, labelled])
@pytest.mark.parametrize(
    "view",
    [
        lambda A: pd.DataFrame(A, copy=False),
        lambda A: pd.DataFrame(dict(enumerate(A.T)), copy=False),
        lambda A: pa.table(list(A.T), list("abcdefghijkl")),
        lambda A: pl.DataFrame(list(map(pl.Series, "abcdefghijkl", A.T))),
        lambda A: scipy.sparse.csc_array((A.T.ravel(), np.arange(2400) % 200, 200 * np.arange(13))),
        lambda A: Weighted(A, 1),
        np.ma.array,
        torch.from_numpy,
        labelled,
        list,
    ],
)
def test_out_cannot_overlap_any_view_of_x(view, as_out):
    A, model = np.array(X, order="F"), HebbianPCA(2).fit(X)
    with pytest.raises(ValueError, match="shares memory"):
        model.transform(view(A), out=as_out(A[:, :2]))
    assert_array_equal(A, X)
