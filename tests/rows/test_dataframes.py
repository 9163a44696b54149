"""Dataframes of pandas, polars and Arrow, at sizes that are copied, read in place and sliced."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, StreamingPCA, _core
from hebbpca._common import dataframes
from hebbpca._rows import Batch, open_rows
from hebbpca._rows import dataframes as frame_rows
from hebbpca.linear import LinearAutoencoder
from oracles import assert_matches, decaying, reference

X = np.round(decaying(1100, 37, 0.7) * 20)
X[:, 5] = X[:, 5] > X[:, 5].mean()
TRUTH = reference(X)
NAMES = [f"x{j}" for j in range(37)]
KINDS = {"x0": "f4", "x1": "i2", "x2": "i8", "x3": "f4", "x5": bool}
MIXED = pd.DataFrame(X, columns=NAMES).astype(KINDS)


@pytest.fixture(params=["copied", "in place", "sliced"])
def size(request, monkeypatch):
    if request.param != "copied":
        monkeypatch.setattr(dataframes, "SMALL_ENTRIES", 0)
    if request.param == "sliced":
        monkeypatch.setattr(frame_rows, "BATCH_ELEMENTS", 100)
        monkeypatch.setattr(frame_rows, "memory_limit", lambda: 1000)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def in_chunks(table):
    """Each column is cut in other places, and has an empty chunk."""
    columns = [column.combine_chunks() for column in table.columns]
    cut = [pa.chunked_array([c[: 9 + j], c[:0], c[9 + j :]]) for j, c in enumerate(columns)]
    return pa.table(cut, table.column_names)


FRAMES = {
    "pandas": lambda: MIXED,
    "pandas, reversed": lambda: MIXED[::-1].copy()[::-1],
    "pandas, own types": lambda: MIXED.astype(
        {"x1": "Int16", "x3": "category", "x4": object, "x5": "boolean", "x6": "Sparse[float]"}
    ),
    "pandas on Arrow": lambda: in_chunks(arrow(MIXED)).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": lambda: in_chunks(arrow(MIXED)),
    "record batch": lambda: arrow(MIXED).to_batches()[0],
    "polars": lambda: pl.from_arrow(in_chunks(arrow(MIXED)), rechunk=False),
    "Arrow in crumbs": lambda: pa.Table.from_batches(arrow(MIXED).to_batches(50)),
    "polars in crumbs": lambda: pl.concat(pl.from_pandas(MIXED).iter_slices(50), rechunk=False),
    "polars, 128 bits": lambda: pl.from_pandas(MIXED).cast({"x2": pl.Int128, "x5": pl.Int8}),
    "pandas objects": lambda: MIXED.astype(object),
    "polars of floats": lambda: pl.DataFrame(X, NAMES),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_is_its_values(size, kind):
    frame, weights = FRAMES[kind](), 1 + np.arange(1100) % 3
    for model in (HebbianPCA(3, solver="lanczos"), StreamingPCA(3), HebbianPCA(3, solver="exact")):
        assert_matches(model.fit(frame, sample_weight=weights), reference(X, weights))
    assert list(model.fit(frame).feature_names_in_) == NAMES
    assert_allclose(model.transform(frame), TRUTH.scores(3), atol=1e-7)
    assert_allclose(model.transform(lambda: [frame]), TRUTH.scores(3), atol=1e-7)
    errors = HebbianPCA(3).fit(X).reconstruction_error(X)
    assert_allclose(model.reconstruction_error(frame), errors, rtol=1e-7)


def test_every_tile_of_columns_on_every_instruction_set(isa):
    groups = [[X[:700, :3].astype("i2"), X[700:, :3]], *([X[:, [j]]] for j in range(3, 37))]
    rows, frame = _core.column_rows(groups), _core.Frame(np.zeros(37), np.ones(37))
    assert_array_equal(_core.DenseOperator(rows, None, frame, 2).read(), X)
    with pytest.raises(ValueError, match="one length"):
        _core.column_rows([[X], [X[1:]]])
    part = _core.row_range(_core.row_range(rows, 600, 900), 50, 150)
    assert_array_equal(_core.DenseOperator(part, None, frame, 2).read(), X[650:750])
    with pytest.raises(ValueError, match="one or more of the rows"):
        _core.row_range(part, 50, 101)


def fixed_lists(rows):
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


EMBEDDINGS = {
    "fixed lists": fixed_lists,
    "lists": lambda rows: pa.array(list(rows)),
    "a slice of large lists": lambda rows: pa.array(
        [[1.0], *rows.tolist()], pa.large_list(pa.float32())
    )[1:],
    "list views": lambda rows: pa.array(rows.tolist(), pa.list_view(pa.float32())),
    "tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "chunks in a table": lambda rows: in_chunks(pa.table({"e": fixed_lists(rows)})),
    "polars arrays": lambda rows: pl.Series("e", rows),
    "polars lists": lambda rows: pl.DataFrame({"e": pa.array(list(rows))}),
    "pandas objects": lambda rows: pd.Series(list(rows)),
    "pandas on Arrow": lambda rows: pd.DataFrame(
        {"e": pd.arrays.ArrowExtensionArray(fixed_lists(rows))}
    ),
}


@pytest.mark.parametrize("kind", EMBEDDINGS)
def test_a_column_of_embeddings(size, kind):
    column = EMBEDDINGS[kind](X.astype("f4"))
    model = HebbianPCA(3).fit(column)
    assert_matches(model, TRUTH, 1e-4)
    assert model.transform(column).dtype == np.float32
    assert_allclose(model.transform(column), model.transform(X), atol=1e-3)
    assert_allclose(StreamingPCA(3).fit(iter([column])).components_, model.components_, atol=1e-4)


@pytest.mark.parametrize("convert", [pa.table, pl.from_arrow, pa.Table.to_pandas])
def test_lists_beside_other_columns(size, convert):
    frame = convert(pa.table({"a": X[:, 0], "e": fixed_lists(X[:, 1:])}))
    model = HebbianPCA(3).fit(frame)
    assert_matches(model, TRUTH)
    assert list(model.feature_names_in_[:3]) == ["a", "e[0]", "e[1]"]


@pytest.mark.parametrize("convert", [pa.table, pl.from_arrow])
@pytest.mark.parametrize("kind", [pa.list_(pa.int32()), pa.list_(pa.float64(), 2)], ids=str)
def test_nulls_are_gaps(size, convert, kind):
    lists = pa.array([[1, 2], None, [3, None], [5, 9]] * 300, kind)
    frame = convert(pa.table({"e": lists, "b": [True, False, None, True] * 300}))
    with pytest.raises(ValueError, match="NaN, first at row 1, column 0"):
        HebbianPCA(1).fit(frame)
    assert_allclose(HebbianPCA(1, missing="mean").fit(frame).mean_, [3, 5.5, 2 / 3])


@pytest.mark.parametrize("convert", [pd.DataFrame, arrow, pl.from_pandas])
@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2020", periods=3),
        pd.date_range("2020", periods=3, tz="UTC"),
        pd.date_range("2020", periods=3).date,
        pd.to_timedelta([1, 2, 4], "s"),
        ["cat", "dog", None],
        pd.Categorical(["cat", "dog", "cat"]),
        ["1", "2", "4"],
        pd.Categorical(["1", "2", "4"]),
        [[1.0, 2], [3.0], [4.0, 5, 6]],
    ],
)
def test_a_column_that_is_not_numbers_is_named(convert, values):
    frame = convert(pd.DataFrame({"size": [1, 2, 4], "odd one": values}))
    for model in (HebbianPCA(1), StreamingPCA(1), LinearAutoencoder(1)):
        with pytest.raises(ValueError, match="Column 'odd one' of X must hold real numbers"):
            model.fit(frame)


@pytest.mark.parametrize("value", ["2", b"2", np.datetime64("2020"), np.timedelta64(2, "s")])
def test_an_object_that_numpy_would_take_for_a_number(value):
    objects = X[:5, :3].astype(object)
    objects[3, 1] = value
    with pytest.raises(ValueError, match=r"real numbers, and has .* at row 3, column 1"):
        HebbianPCA(1).fit(objects)
    with pytest.raises(ValueError, match="Column 1 of X must hold real numbers"):
        HebbianPCA(1).fit(pd.DataFrame(objects, dtype=object))


@pytest.mark.parametrize("kind", ["pandas", "Arrow", "polars"])
def test_the_rows_of_a_frame_are_cut_with_no_visit_to_its_columns(monkeypatch, kind):
    monkeypatch.setattr(dataframes, "SMALL_ENTRIES", 0)
    batch = open_rows(FRAMES[kind](), n_threads=1)
    monkeypatch.delattr(_core, "column_rows")
    assert_array_equal(np.vstack([part.host_copy() for part in batch.split(100)]), X)


def test_a_frame_that_needs_converting_is_converted_once_if_it_fits(monkeypatch):
    monkeypatch.setattr(frame_rows, "BATCH_ELEMENTS", 100)
    frame = MIXED.astype(object)
    assert isinstance(open_rows(frame, n_threads=1), Batch)
    monkeypatch.setattr(frame_rows, "memory_limit", lambda: X.nbytes)
    assert not isinstance(open_rows(frame, n_threads=1), Batch)


@pytest.mark.parametrize("index_name", [None, "id"])
def test_the_index_that_pandas_wrote_is_left_out(tmp_path, index_name):
    kept, path = X[:, 0] > X[:, 0].mean(), tmp_path / "rows.parquet"
    MIXED.rename_axis(index_name)[kept].to_parquet(path)
    with pq.ParquetFile(path) as file:
        assert len(file.schema_arrow) == 38
        frames = [lambda: file.iter_batches(100), file.read()]
        unmarked = [pl.read_parquet(path), file.read().replace_schema_metadata()]
        for frame in frames if index_name else frames + unmarked:
            model = HebbianPCA(3).fit(frame)
            assert list(model.feature_names_in_) == NAMES
            assert_matches(model, reference(X[kept]))
        assert model.set_params(missing="mean").impute(file.read()).column_names == NAMES


@pytest.mark.parametrize("kind", ["one block", "blocks", "polars", "Arrow", "nulls"])
def test_a_large_frame_is_not_copied(monkeypatch, kind):
    rows = np.tile(X, (30, 1))
    frame = pd.DataFrame(rows, columns=NAMES)
    if kind == "nulls":
        monkeypatch.setattr(frame_rows, "BATCH_ELEMENTS", 60_000)
        monkeypatch.setattr(frame_rows, "memory_limit", lambda: rows.nbytes)
        frame = pa.table([pa.array(c, mask=np.arange(len(c)) == 0) for c in rows.T], NAMES)
    elif kind != "one block":
        convert = {"blocks": pd.DataFrame, "polars": pl.from_pandas, "Arrow": arrow}[kind]
        frame = convert(frame.astype({"x0": "f4", "x2": "i8"}))
    if kind == "polars":  # its own allocations are not traced
        assert np.shares_memory(dataframes.Dataframe(frame).groups[7][0], frame["x7"].to_numpy())
    tracemalloc.start()
    model = HebbianPCA(1, missing="mean" if kind == "nulls" else "raise").fit(frame)
    model.transform(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4
    assert_allclose(model.explained_variance_, TRUTH.values[0], rtol=2e-3)
