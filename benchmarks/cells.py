"""Raw counts to scores against scanpy and crest-sc, and backed files of a million cells.

Each cell is a Poisson draw from the mean of two real cells, out of those that come with CellTypist.
"""

import argparse
import re
import resource
import tempfile
import time
import warnings
from functools import partial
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
USUAL = {"normalize": 1e4, "log1p": True, "scale": True, "max_value": 10}
ROUTES: dict[str, dict[str, Any]] = {
    "given": USUAL | {"mask_var": "given"},
    "chosen": USUAL | {"n_top_genes": N_GENES},
    "regressed": USUAL
    | {"n_top_genes": N_GENES, "flavor": "seurat_v3", "batch_key": "batch"}
    | {"regress_out": ["total_counts", "pct_counts_mt"]},
    "pearson": {"n_top_genes": N_GENES, "normalize": "pearson"},
}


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
    adata.var["given"] = cells.CountPCA(1, n_top_genes=N_GENES, **USUAL).fit(real).genes_
    totals = adata.X.sum(axis=1).A1
    adata.obs["batch"], adata.obs["total_counts"] = pd.Categorical(np.arange(n_cells) % 2), totals
    adata.obs["pct_counts_mt"] = 100 * (adata.X @ np.char.startswith(names, "MT-")) / totals
    return adata


def by_scanpy(adata: anndata.AnnData, route: str) -> anndata.AnnData:
    """It subsets as early as it can, which is its fastest way. The counts are kept, as ours are."""
    import scanpy  # here, so that it is no part of a backed fit's memory

    own = anndata.AnnData(adata.X, adata.obs.copy(), adata.var[["given"]].copy())
    if route == "pearson":
        scanpy.experimental.pp.highly_variable_genes(own, n_top_genes=N_GENES)
        own = own[:, own.var["highly_variable"]].copy()
        scanpy.experimental.pp.normalize_pearson_residuals(own)
        scanpy.pp.pca(own, K, svd_solver="covariance_eigh")
        return own

    if route == "regressed":
        scanpy.pp.highly_variable_genes(
            own, n_top_genes=N_GENES, flavor="seurat_v3", batch_key="batch"
        )
    own.X = own.X.copy()
    scanpy.pp.normalize_total(own, target_sum=USUAL["normalize"])
    if route != "chosen":
        own = own[:, own.var["given" if route == "given" else "highly_variable"]].copy()
    scanpy.pp.log1p(own)
    if route == "chosen":
        scanpy.pp.highly_variable_genes(own, n_top_genes=N_GENES, subset=True)
    if route == "regressed":
        scanpy.pp.regress_out(own, ROUTES[route]["regress_out"])
    with warnings.catch_warnings(action="ignore"):  # that the matrix becomes dense
        scanpy.pp.scale(own, max_value=USUAL["max_value"])
    scanpy.pp.pca(own, K, svd_solver="covariance_eigh")
    return own


def by_hebbpca(adata: anndata.AnnData, route: str) -> cells.CountPCA:
    return cells.pca(adata, K, **ROUTES[route], verbose=False)


def by_crest(adata: anndata.AnnData) -> anndata.AnnData:
    """The route "chosen". Its results are put in an AnnData without counts, as scanpy's are."""
    import crest

    frame = crest.BioFrame.from_scipy(adata.X)
    crest.pp.normalize_total(frame, target_sum=USUAL["normalize"])
    crest.pp.log1p(frame)
    crest.pp.highly_variable_genes(frame, n_top_genes=N_GENES)
    crest.pp.scale(frame, max_value=USUAL["max_value"])
    crest.tl.pca(frame, K)
    var = adata.var[frame.var["highly_variable"].to_numpy()]
    return anndata.AnnData(obs=adata.obs[[]], var=var, obsm=frame.obsm, uns=frame.uns)


def against_peers(adata: anndata.AnnData, route: str) -> None:
    peers = {"scanpy, covariance_eigh": partial(by_scanpy, route=route)}
    if route == "chosen":
        peers["crest-sc"] = by_crest
    for peer in peers.values():
        peer(adata[:1000].copy())  # compiles its kernels
    runs = {name: partial(peer, adata) for name, peer in peers.items()}
    results = race({"hebbpca": partial(by_hebbpca, adata, route)} | runs)
    ours = results.pop("hebbpca")
    print_row([route, "hebbpca", ours.seconds, "", "", "", ""])
    for name, (seconds, theirs) in results.items():
        shared = len(theirs.var_names.intersection(adata.var_names[ours.value.genes_]))
        variances = np.abs(theirs.uns["pca"]["variance"] / ours.value.explained_variance_ - 1).max()
        a, b = theirs.obsm["X_pca"], adata.obsm["X_pca"]
        b = b * np.sign((a * b).sum(axis=0))
        scores = (np.linalg.norm(a - b, axis=0) / np.linalg.norm(b, axis=0)).max()
        differences = f"{shared} of {theirs.n_vars}", f"{variances:.0e}", f"{scores:.0e}"
        print_row([route, name, seconds, seconds / ours.seconds, *differences])


def write_copies(path: Path, adata: anndata.AnnData, layout: str) -> None:
    """The cells COPIES times over, written a part at a time."""
    n_cells = COPIES * adata.n_obs
    obs = pd.concat([adata.obs] * COPIES).set_axis(np.arange(n_cells).astype(str))
    anndata.AnnData(obs=obs, var=adata.var).write(path)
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


def fit_backed(path: Path, route: str) -> tuple[float, float, int, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    before, start = bytes_read(), time.perf_counter()
    model = by_hebbpca(anndata.read_h5ad(path, backed="r"), route)
    seconds, reads = time.perf_counter() - start, (bytes_read() - before) / path.stat().st_size
    return seconds, reads, round(megabytes("VmHWM")), f"{model.residuals_.max():.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000, help=f"files hold {COPIES}× as many")
    parser.add_argument("--only", choices=["scanpy", "backed"])
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    arguments = parser.parse_args()
    adata = drawn_cells(arguments.cells)

    if arguments.only != "backed":
        title = f"{adata.n_obs:,} cells, {adata.X.nnz:,} counts, {N_GENES} genes, k = {K}"
        differences = "same genes", "variances differ by", "scores differ by"
        print_header(title, "route", "by", "seconds", "× ours", *differences)
        for route in arguments.routes:
            against_peers(adata, route)

    if arguments.only != "scanpy":
        columns = "seconds", "reads of the file", "peak with mapped files, MB", "residual"
        title = f"Backed, {COPIES * adata.n_obs:,} cells, under a cap of {CAP / 1e9:g} GB"
        print_header(title, "file", "GB", "route", *columns)
        for layout in ("csr", "csc"):
            with tempfile.TemporaryDirectory() as folder:
                write_copies(path := Path(folder) / "cells.h5ad", adata, layout)
                for route in arguments.routes:
                    figures = in_fresh_process(fit_backed, path, route)
                    print_row([layout, path.stat().st_size / 1e9, route, *figures])


if __name__ == "__main__":
    main()
