"""Extra peak memory, and fits of a file far larger than a memory cap, each in a fresh process."""

import multiprocessing
import re
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from sklearn.decomposition import PCA

from benchmarks import workloads
from benchmarks.timing import print_header, print_row
from hebbpca import HebbianPCA

CAP = 900e6  # on private memory, the interpreter's and its libraries' included
WIDTH, K = 2048, 16


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def megabytes(field: str) -> float:
    return (
        int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1.024e-3
    )


def extra_peak(work: Callable[[], Any]) -> float:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    work()
    return megabytes("VmHWM") - before


def fit_transform_wide(estimator: Any) -> float:
    X = workloads.wide()
    return extra_peak(lambda: estimator(32).fit_transform(X))


def fit_file(path: Path, kind: str) -> tuple[float, float, int, float]:
    resource.setrlimit(resource.RLIMIT_DATA, (int(CAP), int(CAP)))
    with h5py.File(path) as file:
        X, model = file["X"], HebbianPCA(K)
        if kind == "memmap":
            X = np.memmap(path, X.dtype, "r", X.id.get_offset(), X.shape)
        start = time.perf_counter()
        peak = extra_peak(lambda: model.fit(X))
        return time.perf_counter() - start, peak, model.n_passes_, float(model.residuals_.max())


def write_rows(path: Path, n_rows: int) -> None:
    rng, scales = np.random.default_rng(0), np.arange(1, WIDTH + 1, dtype=np.float32) ** -0.5
    with h5py.File(path, "w") as file:
        X = file.create_dataset("X", (n_rows, WIDTH), np.float32)
        for first in range(0, n_rows, 5000):
            X[first : first + 5000] = rng.standard_normal((5000, WIDTH), np.float32) * scales


def main() -> None:
    print_header("fit_transform on wide", "estimator", "extra peak, MB")
    for estimator in (HebbianPCA, PCA):
        print_row([estimator.__name__, round(in_fresh_process(fit_transform_wide, estimator))])

    columns = "file ÷ cap", "seconds", "extra peak, MB", "passes", "residual"
    print_header(f"On disk, under a cap of {CAP / 1e6:.0f} MB, k = {K}", "input", "shape", *columns)
    with tempfile.TemporaryDirectory() as folder:
        for n_rows in (50_000, 500_000):
            write_rows(path := Path(folder) / "rows.h5", n_rows)
            for kind in ("h5py", "memmap"):
                seconds, peak, passes, residual = in_fresh_process(fit_file, path, kind)
                # A memmap's resident pages are the file's own, which the system can drop.
                shown = round(peak) if kind == "h5py" else ""
                size = path.stat().st_size / CAP
                print_row(
                    [kind, f"{n_rows:,} × {WIDTH}", size, seconds, shown, passes, f"{residual:.0e}"]
                )


if __name__ == "__main__":
    main()
