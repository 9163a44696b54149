"""The benchmark's data: real samples of what users bring, and synthetic spectra."""

import gzip
from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike, NDArray
from skimage import color, data, util
from sklearn.feature_extraction.text import TfidfVectorizer

PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "rocket")


def _debian_file(path: str, package: str) -> Path:
    if not Path(path).exists():
        raise SystemExit(f"{path} is missing. Install it with: apt-get install {package}")
    return Path(path)


def tall() -> NDArray[np.float64]:
    """Fashion-MNIST's training images (Xiao, Rasul and Vollgraf 2017): 60,000 × 784."""
    path = "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz"
    pixels = gzip.decompress(_debian_file(path, "dataset-fashion-mnist").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784) / 255


def wide(n_rows: int = 30_000, side: int = 96) -> NDArray[np.float32]:
    """Random grey patches of scikit-image's photographs: 30,000 × 9,216."""
    images = [util.img_as_float32(getattr(data, name)()) for name in PHOTOGRAPHS]
    images = [color.rgb2gray(image) if image.ndim == 3 else image for image in images]
    rng = np.random.default_rng(0)
    patches = np.empty((n_rows, side, side), np.float32)
    for patch in patches:
        image = images[rng.integers(len(images))]
        top, left = rng.integers(np.subtract(image.shape, side - 1))
        patch[:] = image[top : top + side, left : left + side]
    return patches.reshape(n_rows, -1)


def _glosses() -> list[str]:
    glosses = []
    for part in ("noun", "verb", "adj", "adv"):
        text = _debian_file(f"/usr/share/wordnet/data.{part}", "wordnet-base").read_text()
        glosses += [line.partition("|")[2] for line in text.splitlines() if line[0].isdigit()]
    return glosses


def sparse() -> scipy.sparse.csr_matrix:
    """TF-IDF of the glosses in Princeton's WordNet: 117,659 × 55,366, with 11 nonzeros a row."""
    return TfidfVectorizer().fit_transform(_glosses())


def paragraphs() -> scipy.sparse.csr_matrix:
    """The same, for each run of ten glosses: about 70 nonzeros a row."""
    glosses = _glosses()
    return TfidfVectorizer().fit_transform(
        " ".join(glosses[first : first + 10]) for first in range(len(glosses) - 9)
    )


def decaying(n_rows: int, n_cols: int, decay: float, dtype: DTypeLike) -> NDArray[np.floating]:
    """Gaussian rows about a mean of 1, whose j-th eigenvalue is near j^−decay."""
    X = np.random.default_rng(0).standard_normal((n_rows, n_cols), dtype=dtype)
    X *= np.arange(1, n_cols + 1) ** (-decay / 2)
    X += 1
    return X


def embeddings(n_rows: int = 100_000, n_cols: int = 768) -> NDArray[np.float32]:
    """Unit rows with a small mean, whose j-th eigenvalue is near j^−0.4, in a random basis."""
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((n_cols, n_cols)))[0].astype(np.float32)
    X = (decaying(n_rows, n_cols, 0.4, np.float32) - np.float32(0.85)) @ basis
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def narrow() -> NDArray[np.float64]:
    """The table that most people fit: float64, with many more rows than columns. 50,000 × 768."""
    return embeddings(50_000).astype(np.float64)


def zipf_counts(n_rows: int, n_cols: int, density: float) -> scipy.sparse.csr_matrix:
    """Sparse rows whose j-th column is filled in proportion to 1/(j + 10), like words."""
    rng = np.random.default_rng(0)
    frequency = 1 / (np.arange(n_cols) + 10)
    size = int(n_rows * n_cols * density)
    places = rng.integers(n_rows, size=size), rng.choice(n_cols, size, p=frequency / sum(frequency))
    return scipy.sparse.csr_matrix((rng.random(size), places), shape=(n_rows, n_cols))


# Each main workload, and the number of components asked of it
MAIN = {
    "wide": (wide, 32),
    "tall": (tall, 50),
    "narrow": (narrow, 20),
    "embeddings": (embeddings, 64),
    "sparse": (sparse, 50),
    "paragraphs": (paragraphs, 50),
}
