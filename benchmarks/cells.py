"""Raw counts to scores against scanpy, and backed files of a million cells.

Each cell is a Poisson draw from the mean of two real cells, out of those that come with CellTypist.
"""

import argparse
import re
import resource
import tempfile
import time
import warnings
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse

from benchmarks.memory import in_fresh_process, megabytes
from benchmarks.timing import print_header, print_row, race
from hebbpca import cells

K, N_GENES, COPIES = 50, 2000, 10
CAP = 2 * 10**9  # on a backed fit's private memory, the interpreter's and its libraries' included
DEPTH = 0.5  # of the real cells' counts, which leaves about 1,300 nonzero genes in a cell
RECIPE = {"normalize": 1e4, "log1p": True, "scale": True, "max_value": 10}


def real_cells() -> tuple[Any, Any]:
    """559 cells × 32,786 genes, and the genes' names."""
    path = distribution("celltypist").locate_file("celltypist/data/samples/sample_cell_by_gene.csv")
    with Path(str(path)).open(encoding="utf-8") as file:
        names = np.array(file.readline().strip().split(",")[1:])
        X = np.loadtxt(file, np.float32, delimiter=",", usecols=range(1, len(names) + 1))
    return scipy.sparse.csr_matrix(X.round()), names


def drawn_cells(n_cells: int) -> anndata.AnnData:
    real, names = real_cells()
    rng, parts = np.random.default_rng(0), []
    for first in range(0, n_cells, 5000):
        one, other = rng.integers(real.shape[0], size=(2, min(5000, n_cells - first)))
        part = DEPTH * (real[one] + real[other]) / 2
        part.data = rng.poisson(part.data).astype(np.float32)
        part.eliminate_zeros()
        parts.append(part)
    adata = anndata.AnnData(scipy.sparse.vstack(parts, "csr"), var=pd.DataFrame(index=names))
    adata.var["given"] = cells.CountPCA(1, n_top_genes=N_GENES, **RECIPE).fit(real).genes_
    return adata


def by_scanpy(adata: anndata.AnnData, solver: str | None, *, given: bool) -> anndata.AnnData:
    """It subsets before it scales, which is its fastest way. The counts are kept, as ours are."""
    import scanpy  # here, so that it is no part of a backed fit's memory

    own = anndata.AnnData(adata.X.copy(), var=adata.var[["given"]].copy())
    scanpy.pp.normalize_total(own, target_sum=RECIPE["normalize"])
    if given:
        own = own[:, own.var["given"]].copy()
    scanpy.pp.log1p(own)
    if not given:
        scanpy.pp.highly_variable_genes(own, n_top_genes=N_GENES, subset=True)
    with warnings.catch_warnings(action="ignore"):  # that the matrix becomes dense
        scanpy.pp.scale(own, max_value=RECIPE["max_value"])
    scanpy.pp.pca(own, K, svd_solver=solver)
    return own


def by_hebbpca(adata: anndata.AnnData, *, given: bool) -> cells.CountPCA:
    genes = {"mask_var": "given"} if given else {"n_top_genes": N_GENES}
    return cells.pca(adata, K, **genes, **RECIPE, verbose=False)


def against_scanpy(adata: anndata.AnnData, *, given: bool) -> None:
    ours = race({"": lambda: by_hebbpca(adata, given=given)})[""]
    genes = "given" if given else "chosen"
    print_row([genes, "hebbpca", ours.seconds, "", "", "", ""])
    for solver in ["covariance_eigh", None] if given else ["covariance_eigh"]:
        run = {"": lambda solver=solver: by_scanpy(adata, solver, given=given)}
        seconds, theirs = race(run, rounds=1 if solver is None else 2)[""]
        shared = len(theirs.var_names.intersection(adata.var_names[ours.value.genes_]))
        variances = np.abs(theirs.uns["pca"]["variance"] / ours.value.explained_variance_ - 1).max()
        a, b = theirs.obsm["X_pca"], adata.obsm["X_pca"]
        scores = (np.linalg.norm(a - b, axis=0) / np.linalg.norm(b, axis=0)).max()
        name = f"scanpy, {solver or 'default'}"
        differences = f"{shared} of {theirs.n_vars}", f"{variances:.0e}", f"{scores:.0e}"
        print_row([genes, name, seconds, seconds / ours.seconds, *differences])


def write_copies(path: Path, adata: anndata.AnnData, layout: str) -> None:
    """The cells COPIES times over, written a part at a time."""
    n_cells = COPIES * adata.n_obs
    anndata.AnnData(obs=pd.DataFrame(index=np.arange(n_cells).astype(str)), var=adata.var).write(
        path
    )
    X = adata.X.asformat(layout)
    parts = [X] * COPIES
    if layout == "csc":
        ranges = (X[:, first : first + 1000] for first in range(0, adata.n_vars, 1000))
        parts = (scipy.sparse.vstack([genes] * COPIES, "csc") for genes in ranges)
    with h5py.File(path, "r+") as file:
        group, lengths, done = file.create_group("X"), [[0]], 0
        group.attrs.update({"encoding-type": f"{layout}_matrix", "encoding-version": "0.1.0"})
        group.attrs["shape"] = n_cells, adata.n_vars
        data = group.create_dataset("data", COPIES * X.nnz, np.float32)
        indices = group.create_dataset("indices", COPIES * X.nnz, np.int32)
        for part in parts:
            data[done : done + part.nnz], indices[done : done + part.nnz] = part.data, part.indices
            lengths.append(np.diff(part.indptr))
            done += part.nnz
        group["indptr"] = np.concatenate(lengths).cumsum(dtype=np.int64)


def bytes_read() -> int:
    return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text("ascii"))[0])


def fit_backed(path: Path, given: bool) -> tuple[float, float, int, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    before, start = bytes_read(), time.perf_counter()
    model = by_hebbpca(anndata.read_h5ad(path, backed="r"), given=given)
    seconds, reads = time.perf_counter() - start, (bytes_read() - before) / path.stat().st_size
    return seconds, reads, round(megabytes("VmHWM")), f"{model.residuals_.max():.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000, help=f"files hold {COPIES}× as many")
    parser.add_argument("--only", choices=["scanpy", "backed"])
    arguments = parser.parse_args()
    adata = drawn_cells(arguments.cells)

    if arguments.only != "backed":
        by_scanpy(adata[:3000].copy(), "covariance_eigh", given=False)  # compiles its kernels
        title = f"{adata.n_obs:,} cells, {adata.X.nnz:,} counts, {N_GENES} genes, k = {K}"
        differences = "same genes", "variances differ by", "scores differ by"
        print_header(title, "genes", "route", "seconds", "× ours", *differences)
        against_scanpy(adata, given=True)
        against_scanpy(adata, given=False)

    if arguments.only != "scanpy":
        columns = "seconds", "reads of the file", "peak with mapped files, MB", "residual"
        title = f"Backed, {COPIES * adata.n_obs:,} cells, under a cap of {CAP / 1e9:g} GB"
        print_header(title, "file", "GB", "genes", *columns)
        for layout in ("csr", "csc"):
            with tempfile.TemporaryDirectory() as folder:
                write_copies(path := Path(folder) / "cells.h5ad", adata, layout)
                for genes in ("given", "chosen"):
                    figures = in_fresh_process(fit_backed, path, genes == "given")
                    print_row([layout, path.stat().st_size / 1e9, genes, *figures])


if __name__ == "__main__":
    main()
