"""Sanger's image coding (1989): a photograph's 8×8 blocks, each sent as 8 numbers."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import camera

from hebbpca import HebbianPCA, plot
from plots.output_folder import save

SIDE, K = 8, 8


def main() -> None:
    photograph = camera().astype(np.float64)
    across = len(photograph) // SIDE
    blocks = photograph.reshape(across, SIDE, across, SIDE).swapaxes(1, 2).reshape(-1, SIDE**2)
    coder = HebbianPCA(K, solver="sanger", tol=1e-4).fit(blocks)
    decoded = coder.inverse_transform(coder.transform(blocks))
    restored = decoded.reshape(across, across, SIDE, SIDE).swapaxes(1, 2).reshape(photograph.shape)
    error = np.abs(photograph - restored)
    rms = np.sqrt(np.mean(error**2))
    print(f"{coder.n_iter_} steps; the root mean square error is {rms:.1f} grey levels of 255.")

    figure = plt.figure(figsize=(12, 6), layout="constrained")
    masks, pictures = figure.subfigures(2, height_ratios=[1, 2.4])
    masks.suptitle(f"The {K} masks that Sanger's rule learned")
    plot.components(coder, (SIDE, SIDE), fig=masks)
    original, coded, lost = pictures.subplots(1, 3)
    for ax, image in ((original, photograph), (coded, restored)):
        ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    pictures.colorbar(lost.imshow(error, cmap="magma", vmax=60), label="grey levels", extend="max")
    titles = (
        "original",
        f"from {K} of {SIDE**2} numbers a block",
        f"error (root mean square {rms:.1f})",
    )
    for ax, title in zip((original, coded, lost), titles, strict=True):
        ax.set(title=title, xticks=[], yticks=[])
    save(figure, "image_coding")


if __name__ == "__main__":
    main()
