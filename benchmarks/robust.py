"""RobustPCA against rrcov's PcaHubert, on rows of which a tenth are outliers.

The peer races if `Rscript` has the package rrcov: `sudo apt-get install r-cran-rrcov`.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles

from benchmarks.memory import extra_peak, in_fresh_process
from benchmarks.timing import Result, print_header, print_row, race
from hebbpca import HebbianPCA, RobustPCA

N_ROWS, WIDTH, K = 20_000, 200, 5
PCA_HUBERT = """
if (!suppressMessages(require(rrcov))) quit(status = 3)
X <- matrix(readBin("X", "double", {n_rows} * {width}), ncol = {width}, byrow = TRUE)
seconds <- system.time(found <- PcaHubert(X, k = {k}))[["elapsed"]]
writeBin(c(seconds, found@loadings), "answer")
"""


def contaminated(n_rows: int) -> Any:
    """K factors and noise. The first tenth of the rows are moved far along one direction."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((WIDTH, K + 1)))[0].T
    X = rng.standard_normal((n_rows, WIDTH))
    X += rng.standard_normal((n_rows, K)) * np.linspace(10, 5, K) @ axes[:K]
    X[: n_rows // 10] += 50 * axes[K]
    return X


def rrcov(X: Any) -> Result | None:
    """Its own time for the call, without starting R or reading the rows."""
    if shutil.which("Rscript") is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(f"{folder}/X")
        code = PCA_HUBERT.format(n_rows=len(X), width=WIDTH, k=K)
        finished = subprocess.run(["Rscript", "-"], input=code, text=True, cwd=folder, check=False)
        if finished.returncode == 3:
            return None
        finished.check_returncode()
        answer = np.fromfile(f"{folder}/answer")
    return Result(float(answer[0]), answer[1:].reshape(K, WIDTH))


def components(estimator: Any, X: Any) -> Any:
    return estimator(K).fit(X).components_


def peak_of_a_fit(n_rows: int) -> float:
    return extra_peak(partial(components, RobustPCA, contaminated(n_rows)))


def main() -> None:
    X = contaminated(N_ROWS)
    truth = components(HebbianPCA, X[N_ROWS // 10 :])
    results = race({cls.__name__: partial(components, cls, X) for cls in (RobustPCA, HebbianPCA)})
    if (peer := rrcov(X)) is not None:
        results["rrcov's PcaHubert"] = peer
    columns = "seconds", "÷ RobustPCA", "degrees from the clean rows' components"
    print_header(f"{N_ROWS:,} × {WIDTH}, k = {K}", "method", *columns)
    for name, (seconds, found) in results.items():
        angle = float(np.degrees(subspace_angles(found.T, truth.T).max()))
        print_row([name, seconds, seconds / results["RobustPCA"].seconds, angle])

    print_header("Ten times the rows", "rows", "seconds", "X, MB", "extra peak, MB")
    for n_rows in (N_ROWS, 10 * N_ROWS):
        X = contaminated(n_rows)
        seconds = race({"": partial(components, RobustPCA, X)})[""].seconds
        print_row([f"{n_rows:,}", seconds, X.nbytes / 1e6, in_fresh_process(peak_of_a_fit, n_rows)])


if __name__ == "__main__":
    main()
