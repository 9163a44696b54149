"""Whole fits and transforms of data in memory, at equal accuracy and at the defaults."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import scipy.sparse
from sklearn.decomposition import PCA

from benchmarks import peers, workloads
from benchmarks.peers import TARGET
from benchmarks.timing import Judge, print_header, print_row, race
from hebbpca import HebbianPCA

OUTPUT = Path(__file__).parent / "output"


def contenders(X: Any, k: int) -> dict[str, Any]:
    """Named 'family: setting'. A family is one line of the chart."""
    runs = {
        f"hebbpca: tol={tol:g}": partial(peers.hebbpca, X, k, tol=tol) for tol in (1e-2, TARGET)
    }
    runs["hebbpca: default"] = partial(peers.hebbpca, X, k)
    runs["scikit-learn: default"] = partial(peers.scikit_learn, X, k)
    runs |= {f"{name}: loose": run for name, run in peers.at_the_target(X, k).items()}
    if not scipy.sparse.issparse(X) and X.shape[1] <= 2500:
        runs["faiss: all rows"] = partial(peers.faiss_pca, X, k)
    if not scipy.sparse.issparse(X):
        runs["torch.pca_lowrank: default"] = partial(peers.pytorch, X, k)
        runs["torch.pca_lowrank: q=2k, niter=10"] = partial(peers.pytorch, X, k, q=2 * k, niter=10)
        options = {"svd_solver": "randomized", "n_oversamples": k, "iterated_power": 10}
        runs["scikit-learn: randomized, 2k columns, 10 iterations"] = partial(
            peers.scikit_learn, X, k, **options
        )
    return runs


def rematch(title: str, ours: Any, theirs: Any, peers_seconds: float) -> None:
    """A shared core's speed drifts while the whole field runs, so the two race again alone."""
    rounds = 15 if peers_seconds < 1 else 3
    results = race({"ours": ours, "theirs": theirs}, rounds, slow=math.inf)
    mine, peers_own = (result.seconds for result in results.values())
    print(f"{title}: {mine:.3g} s and {peers_own:.3g} s, {peers_own / mine:.2f}×.")


def measure(name: str, X: Any, k: int, ax: Any) -> None:
    runs = contenders(X, k)
    judge, results = Judge(X), race(runs)
    residuals = {who: judge.residual(*result.value) for who, result in results.items()}
    ours = results[f"hebbpca: tol={TARGET:g}"].seconds
    print_header(f"{name}, {X.shape}, k = {k}", "contender", "seconds", "residual", "× ours")
    for who, result in results.items():
        print_row([who, result.seconds, f"{residuals[who]:.1e}", result.seconds / ours])
    rivals = [who for who in results if residuals[who] <= TARGET and "hebbpca" not in who]
    best = min(rivals, key=lambda who: results[who].seconds)
    title = f"\nTo {TARGET:g}, against the fastest peer ({best})"
    rematch(title, runs[f"hebbpca: tol={TARGET:g}"], runs[best], results[best].seconds)
    if (seconds := results["scikit-learn: default"].seconds) < 1:  # a slow one loses by far
        rematch("At the defaults", runs["hebbpca: default"], runs["scikit-learn: default"], seconds)

    models = {"hebbpca": HebbianPCA(k).fit(X), "scikit-learn": PCA(k).fit(X)}
    mine, theirs = race({who: partial(m.transform, X) for who, m in models.items()}, 5).values()
    print(f"transform: {mine.seconds:.3g} s, and scikit-learn's {theirs.seconds:.3g} s.")

    for family, (colour, marker) in STYLES.items():
        points = sorted(
            (result.seconds, residuals[who])
            for who, result in results.items()
            if who.partition(":")[0] == family
        )
        if points:
            ax.loglog(*zip(*points, strict=True), marker, color=colour, label=family)
    ax.axhline(TARGET, color="0.6", linestyle=":")
    ax.set(
        title=f"{name}\n{X.shape[0]:,} × {X.shape[1]:,}, k = {k}", xlabel="seconds", xlim=(0.04, 20)
    )


STYLES = {
    "hebbpca": ("C3", "o"),
    "scikit-learn": ("C0", "s"),
    "scikit-learn, ARPACK": ("C9", "D"),
    "scikit-learn, covariance": ("C4", "x"),
    "scikit-learn-intelex": ("C6", "d"),
    "faiss": ("C5", "P"),
    "PRIMME": ("C7", "*"),
    "SciPy eigsh": ("C2", "^"),
    "torch.pca_lowrank": ("C1", "v"),
}


def main() -> None:
    figure, axes = plt.subplots(
        1, len(workloads.MAIN), figsize=(17, 4), sharey=True, layout="constrained"
    )
    for ax, (name, (load, k)) in zip(axes, workloads.MAIN.items(), strict=True):
        measure(name, load(), k, ax)
    axes[0].set_ylabel("worst residual ‖Cv − λv‖ / λ")
    lines = {
        line.get_label(): line for ax in axes for line in ax.lines if line.get_label() in STYLES
    }
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=9, frameon=False)
    OUTPUT.mkdir(exist_ok=True)
    figure.savefig(OUTPUT / "error_against_time.png")


if __name__ == "__main__":
    main()
