"""One nonlinear hidden layer can only approach PCA; a nonlinear decoder can pass it."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from hebbpca.linear import LinearAutoencoder
from hebbpca.network import Autoencoder
from plots.output_folder import save

CODE, EPOCHS = 4, 300


def draw_shrinking(ax: Axes, X: NDArray[np.float64], pca_error: float) -> None:
    scales = np.logspace(-2, 1, 19)
    for g in ("tanh", "logistic"):
        starts = (
            Autoencoder(CODE, activation=g, init="pca", init_scale=s, max_iter=0) for s in scales
        )
        ax.loglog(scales, [-model.fit(X).score(X) / pca_error - 1 for model in starts], label=g)
    small = scales[scales < 1]
    ax.loglog(small, small**4, "k:", label="s⁴, for its slope")
    ax.set(xlabel="s, the largest signal in the hidden layer", ylabel="error / PCA's error − 1")
    ax.set_title("One hidden layer reaches PCA as its signal shrinks")
    ax.legend()


def draw_training(ax: Axes, X: NDArray[np.float64], pca_error: float) -> None:
    for hidden, init in [((CODE,), "random"), ((64, CODE, 64), "random"), ((64, CODE, 64), "pca")]:
        model = Autoencoder(
            hidden, init=init, alpha=0, batch_size=32, max_iter=EPOCHS, n_iter_no_change=EPOCHS
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            losses = np.array(model.fit(X).loss_curve_)
        widths = "-".join(map(str, (X.shape[1], *hidden, X.shape[1])))
        start = "PCA" if init == "pca" else "random weights"
        ax.plot(np.arange(EPOCHS) + 1, 2 * losses, label=f"{widths}, from {start}")
    ax.axhline(pca_error, color="k", linestyle="--", linewidth=1, label="PCA")
    ax.set(xlabel="epoch", ylabel="squared error an image")
    ax.set_title("Only a deep network passes it (tanh units)")
    ax.legend()


def main() -> None:
    X = load_digits().data / 16
    X -= X.mean(axis=0)
    pca_error = -LinearAutoencoder(CODE).fit(X).score(X)
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    draw_shrinking(left, X, pca_error)
    draw_training(right, X, pca_error)
    figure.suptitle(f"Handwritten digits through a code of {CODE} numbers")
    save(figure, "nonlinear_autoencoders")


if __name__ == "__main__":
    main()
