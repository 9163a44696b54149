"""Bias falls and variance rises as a hidden layer widens."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from hebbpca.network import MLPRegressor, bias_variance
from plots.output_folder import save

WIDTHS = [1, 2, 3, 4, 6, 10, 20, 40]
INPUTS = np.linspace(-3, 3, 30)[:, None]
NOISE, EPOCHS = 0.35, 1500


def truth(X: NDArray[np.float64]) -> NDArray[np.float64]:
    return X[:, 0] + np.sin(2 * X[:, 0])


def draw_sample(rng: np.random.Generator) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return INPUTS, truth(INPUTS) + NOISE * rng.standard_normal(len(INPUTS))


def main() -> None:
    X = np.linspace(-3, 3, 200)[:, None]
    training = {"learning_rate_init": 0.05, "max_iter": EPOCHS, "n_iter_no_change": EPOCHS}
    models = [MLPRegressor(width, activation="tanh", alpha=0, **training) for width in WIDTHS]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        parts = [bias_variance(model, draw_sample, (X, truth(X)), n_rounds=50) for model in models]

    figure, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
    for name, label in [
        ("bias_squared", "bias²"),
        ("variance", "variance"),
        ("error", "their sum"),
    ]:
        ax.semilogx(WIDTHS, [part[name] for part in parts], "o-", label=label)
    ax.set_xticks(WIDTHS, map(str, WIDTHS))
    ax.minorticks_off()
    ax.set(xlabel="hidden tanh units", ylabel="squared error from the true curve", ylim=(0, None))
    ax.set_title(f"Fitting x + sin 2x from {len(INPUTS)} points with noise of deviation {NOISE}")
    ax.legend()
    save(figure, "bias_variance")


if __name__ == "__main__":
    main()
