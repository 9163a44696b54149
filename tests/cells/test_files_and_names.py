"""Names stay in step with the values, and a file is read as it is, or refused with the cause."""

import os
import shutil
import tempfile

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import hebbpca
from hebbpca import cells
from hebbpca.cells import CountPCA, _staging, _variable_genes

COUNTS = np.random.default_rng(0).poisson(np.linspace(0.5, 4, 8), (30, 8)).astype(np.float32)
NAMES = list("abcdefgh")
STEPS = {"genes": ["b", "e", "g"], "normalize": True, "log1p": True}

pytestmark = pytest.mark.filterwarnings("ignore:.*[Zz]arr (v2|format)")


@pytest.fixture
def small():
    return anndata.AnnData(scipy.sparse.csr_matrix(COUNTS), var=pd.DataFrame(index=NAMES))


def check(X):
    expected = CountPCA(2, **STEPS | {"genes": [1, 4, 6]}).fit_transform(COUNTS)
    model = CountPCA(2, **STEPS)
    np.testing.assert_allclose(model.fit_transform(X), expected, atol=1e-5)
    assert model.feature_names_in_.tolist() == NAMES


def test_an_arrow_table_with_a_pandas_index():
    check(pa.Table.from_pandas(pd.DataFrame(COUNTS, [f"cell {i}" for i in range(30)], NAMES)))


def test_a_file_whose_var_has_the_wrong_length(small, tmp_path):
    small.write_h5ad(path := tmp_path / "cells.h5ad")
    with h5py.File(path, "r+") as file:
        anndata.io.write_elem(file, "var", small.var.iloc[1:])
    with pytest.raises(ValueError, match="values for 8 genes, but names for 7"):
        CountPCA(2).fit(path)


@pytest.mark.parametrize("genes", [slice(1, None), slice(None, None, -1)])
def test_a_gene_slice_of_a_backed_raw(small, tmp_path, genes):
    small.raw = small
    small.write_h5ad(path := tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(path, backed="r")
    check(backed.raw)
    with pytest.raises(ValueError, match="slices only their names"):
        CountPCA(2).fit(backed.raw[:, genes])
    backed.file.close()


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr", "cells.zip"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_file_that_is_cut_or_deleted_between_reads(
    small, tmp_path, monkeypatch, name, is_deleted
):
    small.write_h5ad(tmp_path / "cells.h5ad")
    small.write_zarr(tmp_path / "cells.zarr")
    shutil.make_archive(tmp_path / "cells", "zip", tmp_path / "cells.zarr")
    check(path := tmp_path / name)
    file = max(path.glob("X/data/[0c]*")) if path.is_dir() else path
    choose = _variable_genes.GeneChoice.table

    def choose_and_damage(*arguments):
        chosen = choose(*arguments)
        os.remove(file) if is_deleted else os.truncate(file, file.stat().st_size // 2)
        return chosen

    monkeypatch.setattr(_variable_genes.GeneChoice, "table", choose_and_damage)
    with pytest.raises(ValueError, match="while it was being read"):
        CountPCA(2, n_top_genes=4, log1p=True).fit(path)


def test_a_file_from_before_anndata_0_7(tmp_path):
    with h5py.File(path := tmp_path / "old.h5ad", "w") as file:
        file["X"] = COUNTS
        file["obs"] = np.array([(f"c{i}", i) for i in range(30)], [("index", "S3"), ("n", int)])
        file["var"] = np.array([(name, 1) for name in NAMES], [("index", "S1"), ("n", int)])
    check(path)
    h5py.File(path, "r+").close()  # which fails if the file was left open for reading


def test_files_that_hold_no_counts(small, tmp_path):
    anndata.AnnData(var=small.var, layers={"counts": COUNTS}).write_h5ad(tmp_path / "no X.h5ad")
    backed = anndata.read_h5ad(tmp_path / "no X.h5ad", backed="r")
    (tmp_path / "text.csv").write_text("1,2")
    for X, message in [
        (backed, r"no X.*\['counts'\]"),
        (tmp_path / "no X.h5ad", r"no X.*\['counts'\]"),
        (tmp_path / "text.csv", "neither HDF5 nor a zipped Zarr"),
        (tmp_path, "no Zarr group"),
    ]:
        with pytest.raises(ValueError, match=message):
            CountPCA(2).fit(X)
    assert CountPCA(2, layer="counts").fit(backed).n_samples_ == 30
    backed.file.close()


def test_a_missing_temporary_folder_is_named(small, tmp_path, monkeypatch):
    monkeypatch.setattr(_staging, "memory_limit", lambda: 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    with pytest.raises(OSError, match=r"nowhere.*TMPDIR"):
        CountPCA(2, **STEPS).fit(small)


@pytest.mark.parametrize("genes", [{"b", "e", "g"}, pd.Index(["g", "b", "e"]), slice(1, 5)])
def test_any_choice_of_genes_is_stored(small, tmp_path, genes):
    model = CountPCA(2, genes=genes).fit(small)
    hebbpca.save(model, tmp_path / "model")
    np.testing.assert_array_equal(hebbpca.load(tmp_path / "model").fit(small).genes_, model.genes_)


def test_few_genes_warn_that_scanpys_neighbors_would_read_the_counts(small):
    cells.pca(small, 2)
    cells.pca(small, 2, log1p=True, key_added="mine")
    with pytest.warns(UserWarning, match="use_rep='X_pca'"):
        cells.pca(small, 2, log1p=True)
