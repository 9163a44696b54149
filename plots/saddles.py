"""A linear autoencoder's critical points, and gradient descent lingering at the saddles."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

from hebbpca.linear import LinearAutoencoder, LossLandscape
from plots.output_folder import save

WIDTH, STEPS, RATE = 2, 20_000, 0.02


def main() -> None:
    X = scale(load_diabetes(as_frame=True).data[["age", "bmi", "s1", "s2"]])
    n = X.shape[1]
    landscape = LossLandscape(X)
    figure, ax = plt.subplots(figsize=(8.5, 5.5), layout="constrained")

    E, D = landscape.critical_point([0, 1])
    pairs = {
        str(set(kept)): landscape.critical_point(kept) for kept in combinations(range(n), WIDTH)
    }
    pairs["{0} alone"] = E * [1, 0], D * [[1], [0]]
    pairs["none"] = np.zeros((n, WIDTH)), np.zeros((WIDTH, n))
    levels = {f"{name}: {landscape.classify(*p)}": landscape.loss(*p) for name, p in pairs.items()}
    ax.hlines(list(levels.values()), 1, STEPS, color="0.6", linestyle=":", linewidth=1)
    labels = ax.secondary_yaxis("right")
    labels.set_yticks(list(levels.values()), list(levels))
    labels.set_ylabel("critical points, by the eigenvectors that they keep")

    rng = np.random.default_rng(0)
    worst = landscape.critical_point(range(n - WIDTH, n))
    for name, point in {"from near zero": pairs["none"], "from near the worst pair": worst}.items():
        init = [weights + 1e-7 * rng.standard_normal(weights.shape) for weights in point]
        model = LinearAutoencoder(
            WIDTH, solver="gradient", init=init, learning_rate=RATE, tol=0, max_iter=STEPS
        )
        ax.semilogx(np.arange(STEPS) + 1, model.fit(X).loss_curve_, label=name, linewidth=2)
    ax.set(xlabel="gradient step", ylabel="sum of squared errors", xlim=(50, STEPS))
    ax.set_title(f"A {n}-{WIDTH}-{n} linear network on four columns of the diabetes data")
    ax.legend(loc="upper right", bbox_to_anchor=(1, 0.94))
    save(figure, "saddles")


if __name__ == "__main__":
    main()
