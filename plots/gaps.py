"""Faces with pixels removed: their fills and eigenfaces, by the model and by column means."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import lfw_subset

from hebbpca import HebbianPCA
from hebbpca._common.types import Array
from plots.output_folder import save

K, SHOWN = 10, 8
SHARE_SCATTERED, PATCH = 0.35, 9
NAMES = {"mean": 'missing="mean"', "model": 'missing="model"'}


def damaged(faces: Array) -> Array:
    """Each face loses a square patch, and scattered pixels."""
    rng = np.random.default_rng(0)
    faces = np.where(rng.random(faces.shape) < SHARE_SCATTERED, np.nan, faces)
    for face in faces:
        top, left = rng.integers(np.subtract(face.shape, PATCH - 1))
        face[top : top + PATCH, left : left + PATCH] = np.nan
    return faces


def main() -> None:
    faces = lfw_subset()[:100]
    complete, X = faces.reshape(100, -1), damaged(faces).reshape(100, -1)
    gaps, truth = np.isnan(X), HebbianPCA(K).fit(complete)
    models = {name: HebbianPCA(K, missing=way, tol=1e-4).fit(X) for way, name in NAMES.items()}

    figure = plt.figure(figsize=(10, 9.2), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=(4, 3.45))
    above.suptitle(f"100 faces with {gaps.mean():.0%} of their pixels removed (blue), and filled")
    below.suptitle("Eigenfaces, each with its variance")

    pictures = {"complete": complete, "with gaps": X}
    for name, model in models.items():
        filled = model.impute(X)
        error = np.sqrt(np.mean(np.square(filled - complete)[gaps]))
        pictures[f"{name}\nRMS error {error:.3f}"] = filled
    greys = plt.get_cmap("gray").with_extremes(bad="#5b8fd6")
    for (name, rows), axes in zip(pictures.items(), above.subplots(4, SHOWN), strict=True):
        axes[0].set_ylabel(name, rotation=0, ha="right", va="center")
        for ax, row in zip(axes, rows, strict=False):
            ax.imshow(row.reshape(faces.shape[1:]), greys, vmin=0, vmax=1)

    fits = {"complete": truth} | models
    for (name, model), axes in zip(fits.items(), below.subplots(3, SHOWN), strict=True):
        axes[0].set_ylabel(name, rotation=0, ha="right", va="center")
        for j, ax in enumerate(axes):
            vector = model.components_[j] * np.sign(model.components_[j] @ truth.components_[j])
            ax.imshow(vector.reshape(faces.shape[1:]), "gray", vmin=-0.12, vmax=0.12)
            ax.set_xlabel(f"{model.explained_variance_[j]:.2f}", labelpad=1)
    for ax in above.axes + below.axes:
        ax.set(xticks=[], yticks=[])
    save(figure, "gaps")


if __name__ == "__main__":
    main()
