"""Three codes of the same size: PCA's, a deep autoencoder's and kernel PCA's."""

import warnings
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import SubFigure
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hebbpca.decomposition import PCA, KernelPCA
from hebbpca.network import Autoencoder
from plots.output_folder import save

DIGIT_CODE, NOISE = 12, 0.2


def fitted_models(
    X: NDArray[np.float64], code: int, init: str, **kernel_options: Any
) -> dict[str, Any]:
    """`init` is the start that serves the autoencoder better on these data."""
    models = {
        "PCA": PCA(code),
        "autoencoder": Autoencoder((64, code, 64), init=init, batch_size=32, max_iter=150),
        "kernel PCA": KernelPCA(code, kernel="rbf", **kernel_options),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return {name: model.fit(X) for name, model in models.items()}


def draw_shells(figure: SubFigure, rng: np.random.Generator) -> None:
    is_inner = np.arange(1000) % 2 == 0
    X = rng.standard_normal((len(is_inner), 3))
    radii = np.where(is_inner, 0.3, 1) + 0.04 * rng.standard_normal(len(X))
    X *= (radii / np.linalg.norm(X, axis=1))[:, None]
    models = fitted_models(X, 2, "pca", gamma=2)
    for ax, (name, model) in zip(figure.subplots(1, 3), models.items(), strict=True):
        code = model.transform(X)
        for label, chosen in (("outer sphere", ~is_inner), ("inner sphere", is_inner)):
            ax.scatter(*code[chosen].T, s=5, label=label)
        accuracy = LogisticRegression().fit(code, is_inner).score(code, is_inner)
        ax.set(title=f"{name}: a line separates {accuracy:.0%}", xticks=[], yticks=[])
    figure.axes[0].legend(loc="upper left", markerscale=3)
    figure.suptitle("One sphere inside another, through a code of 2 numbers")


def draw_denoising(figure: SubFigure, rng: np.random.Generator) -> None:
    train, clean = np.split(load_digits().data / 16, [1400])
    noisy = clean + NOISE * rng.standard_normal(clean.shape)
    models = fitted_models(
        train, DIGIT_CODE, "random", gamma=0.05, fit_inverse_transform=True, alpha=1e-3
    )
    rebuilt = {name: m.inverse_transform(m.transform(noisy)) for name, m in models.items()}
    shown = {"noisy": noisy} | rebuilt
    for ax, (name, images) in zip(figure.subplots(1, 4), shown.items(), strict=True):
        framed = np.pad(images[:12].reshape(3, 4, 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)])
        grid = framed.swapaxes(1, 2).reshape(30, 40)
        ax.imshow(grid, cmap="gray_r", vmin=0, vmax=1)
        ax.set(title=f"{name}: {np.mean((images - clean) ** 2):.4f}", xticks=[], yticks=[])
    figure.suptitle(
        f"New digits with noise, through a code of {DIGIT_CODE} numbers: squared error a pixel"
    )


def main() -> None:
    figure = plt.figure(figsize=(11, 6.8), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[3, 2])
    draw_shells(top, np.random.default_rng(0))
    draw_denoising(bottom, np.random.default_rng(0))
    save(figure, "kernel_pca")


if __name__ == "__main__":
    main()
