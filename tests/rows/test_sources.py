"""A source's chunks, names and choices, and the files that it watches."""

import shutil

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import zarr
from numpy.testing import assert_array_equal

from hebbpca._common.axis import Axis
from hebbpca._rows import sources
from hebbpca._rows.sources import open_source

X = np.random.default_rng(0).poisson(2, (40, 30)).astype(float)
LETTERS, DIGITS = Axis("genes", 5, "abcde"), Axis("people", 6, "123456")
MASK = np.array([True, False, True, True, False])


def values_of(source):
    parts = list(source.read(lambda chunk: scipy.sparse.coo_array(chunk.X).toarray()))
    return np.concatenate(parts, axis=int(source.by_columns))


@pytest.mark.parametrize(
    ("convert", "by_columns"),
    [
        (np.asfortranarray, False),
        (pd.DataFrame, False),
        (scipy.sparse.coo_array, False),
        (scipy.sparse.csc_matrix, True),
        (lambda X: da.from_array(X, (7, 11)), False),
        (lambda X: da.from_array(X, (-1, 11)), True),
    ],
)
def test_the_chunks_make_up_the_matrix(convert, by_columns, monkeypatch):
    monkeypatch.setattr(sources, "ENTRIES_PER_THREAD", 1)
    source = open_source(convert(X), 1)
    assert source.by_columns == by_columns
    for reads in (1, 2):
        assert_array_equal(values_of(source), X)
        assert source.reads == reads


def test_names_are_those_of_the_values():
    frame = pd.DataFrame(X[:3, :2], list("xyz"), ["a", "b"])
    assert list(open_source(pa.Table.from_pandas(frame), 1).columns.names) == ["a", "b"]
    lists = pl.DataFrame({"a": [1, 2], "e": [[1, 2], [3, 4]]})
    assert list(open_source(lists, 1).columns.names) == ["a", "e[0]", "e[1]"]
    assert open_source(pd.DataFrame(X), 1).columns.names is None
    with pytest.raises(ValueError, match="values for 30 genes, but names for 2"):
        open_source(X, 1, what=("cells", "genes"), names=["a", "b"])


@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_an_hdf5_file_that_is_damaged_between_reads(tmp_path, damage):
    path = tmp_path / "a.h5ad"
    anndata.AnnData(scipy.sparse.csr_matrix(X)).write_h5ad(path)
    with h5py.File(path) as file:
        source = open_source(anndata.io.sparse_dataset(file["X"]), 1)
        assert_array_equal(values_of(source), X)
        path.write_bytes(path.read_bytes()[:3000]) if damage == "cut" else path.unlink()
        with pytest.raises(ValueError, match=r"a\.h5ad (changed|was deleted)"):
            values_of(source)


@pytest.mark.parametrize("wrap", [lambda array: array, da.from_zarr])
def test_a_zarr_array_that_loses_chunks_between_reads(tmp_path, wrap):
    source = open_source(wrap(zarr.create_array(tmp_path, data=X, chunks=(10, 30))), 1)
    assert_array_equal(values_of(source), X)
    shutil.rmtree(tmp_path / "c" / "2")
    with pytest.raises(ValueError, match="changed"):
        values_of(source)


@pytest.mark.parametrize(
    "choice",
    [
        MASK,
        MASK.tolist(),
        pd.Series(MASK, list("abcde"), "boolean"),
        pd.Series(MASK, [2, 3, 5, 7, 11]),
        pl.Series(MASK),
        [3, 0, -3, 3],
        pd.Series([0, 2, 3], dtype="Int64"),
        np.array([0, 2, 3], np.uint8),
        {"d", "a", "c"},
        pd.Categorical(["a", "c", "d"]),
        pa.array(["a", "c", "d"]),
    ],
)
def test_ways_to_choose(choice):
    assert_array_equal(LETTERS.select(choice), [0, 2, 3])


def test_order_and_shared_names():
    assert_array_equal(LETTERS.select(["d", "a"], keep_order=True), [3, 0])
    assert_array_equal(LETTERS.select({4, 1, 3}, keep_order=True), [1, 3, 4])
    assert_array_equal(LETTERS.select(np.s_[::-2], keep_order=True), [4, 2, 0])
    assert_array_equal(LETTERS.find(["c", "z"]), [2, -1])
    twins = Axis("variants", 3, "aba")
    assert_array_equal(twins.select(["a"], allow_shared_names=True), [0, 2])
    with pytest.raises(ValueError, match=r"several are called \['a'\]"):
        twins.select(["a"])


@pytest.mark.parametrize(
    ("axis", "choice", "message"),
    [
        (DIGITS, pd.Series([1, 2, 4, 5]), "positions of people, or the names"),
        (DIGITS, pl.Series([1, 2, 4, 5]), "positions of people, or the names"),
        (DIGITS, [1, 2, 6], "position 6, .* pass them as text"),
        (DIGITS, pd.Series(True, [6, 5, 4, 3, 2, 1]), "another order"),
        (LETTERS, MASK.astype(int), "make it boolean"),
        (LETTERS, MASK.astype(float), "must be a mask"),
        (LETTERS, pd.Series(MASK, list("edcba")), "another order"),
        (LETTERS, pd.Series(MASK).sort_values(), "another order"),
        (LETTERS, pd.Series([True, None, True, True, False], dtype="boolean"), "must be a mask"),
        (LETTERS, MASK[1:], "4 entries, and X has 5"),
        (LETTERS, ["a", 1], "must be a mask"),
        (LETTERS, "a", "must be a mask"),
        (LETTERS, ["a", "z"], r"not in X, such as \['z'\]"),
        (LETTERS, [1, -4], "'b' .* twice"),
        (LETTERS, [], "is empty"),
        (Axis("genes", 5), ["a"], "have none"),
    ],
)
def test_ambiguous_and_bad_choices(axis, choice, message):
    with pytest.raises(ValueError, match=message):
        axis.select(choice, keep_order=True)


def test_a_plain_list_of_numbers_stays_positions():
    with pytest.warns(UserWarning, match="taken as positions"):
        assert_array_equal(DIGITS.select([1, 2, 4]), [1, 2, 4])
    assert_array_equal(DIGITS.select([0, 2, 4]), [0, 2, 4])
    assert_array_equal(DIGITS.select(range(1, 4)), [1, 2, 3])
    assert_array_equal(Axis.numbered("people", 6).select([1, 2, 4]), [1, 2, 4])
