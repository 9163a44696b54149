"""Streams: tracking a drift with and without forgetting, and error against rows seen."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import camera
from sklearn.decomposition import IncrementalPCA
from sklearn.feature_extraction.image import extract_patches_2d

from hebbpca import HebbianPCA, StreamingPCA
from plots.output_folder import save


def draw_drift() -> None:
    n_rows, n_features, batch = 20_000, 30, 100
    rng = np.random.default_rng(0)
    angles = np.interp(np.arange(n_rows), [4000, 16_000], [0, np.pi])
    X = rng.standard_normal((n_rows, n_features))
    X[:, :2] += (
        3 * rng.standard_normal((n_rows, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    )

    figure, ax = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
    ax.plot(np.degrees(angles), "k--", label="true axis")
    for half_life in (None, 2000, 200):
        model = StreamingPCA(1, half_life=half_life)
        found = [model.partial_fit(rows).components_[0] for rows in np.split(X, n_rows // batch)]
        turned = np.unwrap([np.arctan2(v[1], v[0]) for v in found])
        label = f"half_life={half_life}" if half_life else "no forgetting"
        ax.plot(np.arange(batch, n_rows + 1, batch), np.degrees(turned), label=label)
    ax.set(xlabel="rows seen", ylabel="angle of the first component, degrees")
    ax.set_title(f"An axis that makes half a turn, amid noise in {n_features} dimensions")
    ax.legend()
    save(figure, "drift")


def draw_errors() -> None:
    n_rows, k, batch = 30_000, 16, 250
    patches = extract_patches_2d(camera() / 255, (20, 20), max_patches=n_rows, random_state=0)
    X = patches.reshape(n_rows, -1)
    covariance, most = np.cov(X.T), HebbianPCA(k).fit(X).explained_variance_.sum()
    models = {
        "sanger": (StreamingPCA(k, solver="sanger"), "-"),
        "IncrementalPCA": (IncrementalPCA(k), "-"),
        "block": (StreamingPCA(k, solver="block"), "-"),
        "exact": (StreamingPCA(k, solver="exact"), "--"),
    }
    figure, ax = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
    for name, (model, style) in models.items():
        found = (model.partial_fit(rows).components_ for rows in np.split(X, n_rows // batch))
        missed = [1 - np.sum(V @ covariance * V) / most for V in found]
        ax.loglog(np.arange(batch, n_rows + 1, batch), missed, style, label=name)
    ax.set(xlabel="rows seen", ylabel="share of the best variance missed", ylim=(1e-7, 0.1))
    ax.set_title(f"{k} components of 20×20 patches, judged on the whole stream")
    ax.legend()
    save(figure, "stream_errors")


def main() -> None:
    draw_drift()
    draw_errors()


if __name__ == "__main__":
    main()
