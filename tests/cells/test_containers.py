"""Counts give one result however they are stored, in a known number of reads."""

import tempfile

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr

from count_oracle import USUAL, assert_is_the_pca_of, prepared, real_obs
from hebbpca import cells
from hebbpca.cells import CountPCA, _staging

RECIPE = USUAL | {"normalize": True}
LAYOUTS = {"csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix, "dense": np.array}

pytestmark = [
    pytest.mark.usefixtures("small_pieces"),
    pytest.mark.filterwarnings("ignore:.*[Zz]arr (v2|format)"),
]


@pytest.fixture(scope="module")
def X(real):
    return real[0][:, :1200]


@pytest.fixture(scope="module")
def obs(real):
    """The first cells are all of one batch, so that some pieces lack the other."""
    return real_obs(*real) | {"batch": np.where(np.arange(200) % 150 < 90, "b", "a")}


@pytest.fixture(scope="module")
def expected(X):
    model = CountPCA(3, n_top_genes=60, **RECIPE)
    scores = model.fit_transform(X)
    assert_is_the_pca_of(prepared(X, model.genes_, **RECIPE), model, scores)
    return model.genes_, scores


@pytest.fixture(scope="module", params=LAYOUTS)
def files(request, X, obs, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    adata = anndata.AnnData(LAYOUTS[request.param](X), obs, layers={"twice": 2 * X})
    adata.write_h5ad(folder / "cells.h5ad")
    adata.write_zarr(folder / "cells.zarr")
    return folder / "cells.h5ad", folder / "cells.zarr", request.param


def check(stored, expected, reads=2, **options):
    model = CountPCA(3, n_top_genes=60, **RECIPE, **options)
    np.testing.assert_allclose(model.fit_transform(stored), expected[1], atol=1e-4)
    np.testing.assert_array_equal(model.genes_, expected[0])
    assert model.n_passes_ == reads
    assert model.components_.dtype == np.float32


def in_chunks(X, chunks, layout):
    return da.from_array(X, chunks).map_blocks(layout, meta=layout(X[:0, :0]))


CONTAINERS = {
    "csr": (scipy.sparse.csr_array, 2),
    "csc": (scipy.sparse.csc_array, 3),
    "coo": (scipy.sparse.coo_array, 2),
    "uint16 csr": (lambda X: scipy.sparse.csr_array(X, dtype=np.uint16), 2),
    "int64": (lambda X: X.astype(np.int64), 2),
    "big-endian": (lambda X: X.astype(">f4"), 2),
    "fortran": (np.asfortranarray, 2),
    "strided": (lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2], 2),
    "table": (pd.DataFrame, 2),
    "view": (lambda X: anndata.AnnData(scipy.sparse.csr_matrix(np.vstack([X, X])))[: len(X)], 2),
    "dask ragged": (lambda X: da.from_array(X, ((70, 0, 1, 129), (500, 700))), 2),
    "dask unknown": (lambda X: da.from_array(X, (90, -1))[da.ones(200, dtype=bool, chunks=90)], 2),
    "dask by gene": (lambda X: da.from_array(X, (-1, 500)), 3),
    "dask csr": (lambda X: in_chunks(X, (90, -1), scipy.sparse.csr_matrix), 2),
    "dask grid": (lambda X: in_chunks(X, (90, 700), scipy.sparse.csc_matrix), 2),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_in_memory_and_on_dask(X, expected, name):
    convert, reads = CONTAINERS[name]
    check(convert(X), expected, reads)


NEWER_STEPS = {
    "seurat": RECIPE,
    "seurat_v3": RECIPE | {"flavor": "seurat_v3", "regress_out": ["total", "batch"]},
    "pearson": {"normalize": "pearson", "regress_out": "total"},
}


@pytest.mark.parametrize("name", NEWER_STEPS)
def test_batches_and_covariates_in_files_and_on_dask(files, X, obs, name, monkeypatch):
    h5ad, folder, layout = files
    model = CountPCA(3, n_top_genes=60, batch_key="batch", **NEWER_STEPS[name])
    scores, genes = model.fit_transform(anndata.AnnData(X, obs)), model.genes_
    monkeypatch.setattr(_staging, "memory_limit", lambda: 50_000)  # so that each step spills
    backed = anndata.read_h5ad(h5ad, backed="r")
    for stored in (h5ad, backed, anndata.experimental.read_lazy(folder)):
        np.testing.assert_allclose(model.fit_transform(stored), scores, atol=1e-4)
        np.testing.assert_array_equal(model.genes_, genes)
        assert model.n_passes_ == (2 if name == "seurat" and not is_by_gene(stored, layout) else 3)
    backed.file.close()


def is_by_gene(stored, layout):
    numblocks = getattr(getattr(stored, "X", None), "numblocks", None)
    return layout == "csc" if numblocks is None else numblocks[0] == 1 and numblocks[1] > 1


def test_files_by_path(files, expected):
    h5ad, folder, layout = files
    check(h5ad, expected, 3 if layout == "csc" else 2)
    check(str(folder), expected, 3 if layout == "csc" else 2)
    h5py.File(h5ad, "r+").close()  # which fails if the file was left open for reading
    assert CountPCA(2, genes=expected[0], normalize=True, layer="twice").fit(h5ad).target_sum_ == (
        2 * CountPCA(2, genes=expected[0], normalize=True).fit(h5ad).target_sum_
    )


def test_a_lazy_anndata_on_zarr(files, expected):
    _, folder, layout = files
    chunks = (-1, 500) if layout == "csc" else (70, -1)
    lazy = anndata.experimental.read_elem_lazy(
        zarr.open_group(folder, mode="r")["X"], chunks=chunks
    )
    check(anndata.AnnData(lazy), expected, 3 if layout == "csc" else 2)


def test_a_backed_file_is_read_once_for_given_genes_and_left_unchanged(
    files, expected, X, monkeypatch
):
    h5ad, _, layout = files
    before, adata, sizes = h5ad.read_bytes(), anndata.read_h5ad(h5ad, backed="r+"), []
    read = h5py.Dataset.__getitem__

    def counted(dataset, *arguments, **options):
        values = read(dataset, *arguments, **options)
        if dataset.name in ("/X", "/X/data"):
            sizes.append(values.size)
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counted)
    cells.pca(adata, 3, mask_var=expected[0], n_threads=2, **RECIPE)
    adata.file.close()
    np.testing.assert_allclose(adata.obsm["X_pca"], expected[1], atol=1e-4)
    assert sum(sizes) == (X.size if layout == "dense" else np.count_nonzero(X))
    assert layout == "dense" or max(sizes) < sum(sizes) / 1.2
    assert h5ad.read_bytes() == before


@pytest.fixture
def made(monkeypatch):
    """The temporary files that staging has made."""
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **options: made.append(make(**options)) or made[-1]
    )
    return made


@pytest.mark.parametrize(("layout", "reads", "n_files"), [("csr", 2, 2), ("csc", 3, 4)])
def test_genes_that_memory_cannot_hold_are_staged_in_files(
    X, expected, made, monkeypatch, layout, reads, n_files
):
    monkeypatch.setattr(_staging, "memory_limit", lambda: 8000)
    check(LAYOUTS[layout](X), expected, reads)
    assert [file.closed for file in made] == [True] * n_files


def test_a_files_genes_leave_memory_sooner(files, X, expected, made, monkeypatch):
    h5ad, _, layout = files
    monkeypatch.setattr(_staging, "_MOST_BYTES_FROM_A_FILE", 1300)
    reads = 3 if layout == "csc" else 2
    check(LAYOUTS[layout](X), expected, reads)
    assert not made
    check(h5ad, expected, reads)
    assert len(made) == (4 if layout == "csc" else 2)


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_threads_share_a_piece(layout, monkeypatch):
    monkeypatch.undo()
    X = np.random.default_rng(0).poisson(np.linspace(0.2, 2, 80), (3000, 80)).astype(float)
    model = CountPCA(3, n_top_genes=70, n_threads=3, **RECIPE)
    scores = model.fit_transform(LAYOUTS[layout](X))
    assert_is_the_pca_of(prepared(X, model.genes_, **RECIPE), model, scores, 1e-10)
    alone = CountPCA(3, n_top_genes=70, n_threads=1, **RECIPE).fit(X)
    np.testing.assert_array_equal(model.genes_, alone.genes_)
