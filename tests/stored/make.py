"""Stores one small model of each kind in the current format, with the outputs to expect."""

import pickle
from pathlib import Path

import numpy as np

from hebbpca import HebbianPCA, StreamingPCA, linear, network, save
from hebbpca._storage.model import FORMAT_VERSION

folder = Path(__file__).parent / f"version_{FORMAT_VERSION}"
folder.mkdir()
X = np.random.default_rng(0).standard_normal((300, 4)) * [4, 3, 2, 1] + 1
models = {
    "pca": HebbianPCA(2, scale=True, whiten=True).fit(X),
    "linear_autoencoder": linear.LinearAutoencoder(2).fit(X),
    "reduced_rank": linear.ReducedRankRegression(1).fit(X, X[:, :2]),
    "autoencoder": network.Autoencoder((2,), tol=1).fit(X),
    "regressor": network.MLPRegressor((3,), tol=1).fit(X, X[:, 0]),
    "classifier": network.MLPClassifier((3,), tol=1).fit(X, X[:, 0] > 1),
} | {
    f"stream_{solver}": StreamingPCA(2, solver=solver, half_life=200).fit(X).partial_fit(X[:5])
    for solver in ("exact", "block", "sanger")
}
X = X[:10]
expected = {"X": X}
for name, model in models.items():
    save(model, folder / f"{name}.model")
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
    if hasattr(model, "partial_fit") and not hasattr(model, "predict"):
        model.partial_fit(X)
    expected[name] = (model.predict if hasattr(model, "predict") else model.transform)(X)
np.savez(folder / "expected.npz", **expected)
