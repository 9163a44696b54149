"""Stores one small model of each kind in the current format, with the outputs to expect."""

import pickle
from pathlib import Path

import numpy as np

from hebbpca import (
    HebbianPCA,
    RobustPCA,
    StreamingPCA,
    analysis,
    cells,
    decomposition,
    linear,
    network,
    save,
)
from hebbpca._storage.migrations import FORMAT_VERSION
from hebbpca.genotypes import GenotypePCA

X = np.random.default_rng(0).standard_normal((300, 4)) * [4, 3, 2, 1] + 1


def models():
    """Each fitted model by its file's name, with ten rows that it can take."""
    of_a_table = {
        "pca": HebbianPCA(2, scale=True, whiten=True).fit(X),
        "pca_with_gaps": HebbianPCA(2, missing="model").fit(np.where(X % 1 < 0.2, np.nan, X)),
        "linear_autoencoder": linear.LinearAutoencoder(2).fit(X),
        "reduced_rank": linear.ReducedRankRegression(1).fit(X, X[:, :2]),
        "autoencoder": network.Autoencoder((2,), tol=1).fit(X),
        "regressor": network.MLPRegressor((3,), tol=1).fit(X, X[:, 0]),
        "classifier": network.MLPClassifier((3,), tol=1).fit(X, X[:, 0] > 1),
    }
    of_a_table |= {
        "decomposition_pca": decomposition.PCA(2, whiten=True).fit(X),
        "decomposition_svd": decomposition.TruncatedSVD().fit(X),
        "decomposition_incremental": decomposition.IncrementalPCA(2).fit(X).partial_fit(X[:5]),
    }
    with_gaps = np.where(X % 1 < 0.2, np.nan, X)
    of_a_table |= {
        "pca_with_richer_gaps": HebbianPCA(1, missing="model", gap_rank=2).fit(with_gaps),
        "robust": RobustPCA(2).fit(X),
        "monitor": analysis.Monitor(HebbianPCA(2)).fit(X),
        "decomposition_kernel": decomposition.KernelPCA(
            2, kernel="rbf", gamma=0.02, fit_inverse_transform=True
        ).fit(X[:40]),
    }
    for solver in ("exact", "block", "sanger"):
        stream = StreamingPCA(2, solver=solver, half_life=200)
        of_a_table[f"stream_{solver}"] = stream.fit(X).partial_fit(X[:5])
    found = {name: (model, X[:10]) for name, model in of_a_table.items()}
    found["pca_with_richer_gaps"] = of_a_table["pca_with_richer_gaps"], with_gaps[:10]
    dosages = np.random.default_rng(0).binomial(2, 0.3, (20, 30))
    found["genotypes"] = GenotypePCA(2).fit(dosages), dosages[:10]
    counts = np.random.default_rng(0).poisson(np.linspace(0.5, 3, 12), (60, 12)).astype(float)
    of_cells = cells.CountPCA(
        2, genes=range(8), normalize=True, log1p=True, scale=True, max_value=2
    )
    found["cells"] = of_cells.fit(counts), counts[:10]
    found["cells_pearson"] = cells.CountPCA(2, normalize="pearson").fit(counts), counts[:10]
    regressed = cells.CountPCA(
        2, log1p=True, regress_out=counts.sum(axis=1), scale=True, max_value=2
    )
    found["cells_regressed"] = regressed.fit(counts), counts[:10]
    return found


def outputs(model, rows):
    """What the model makes of the rows, after it has learnt from them if it is a stream."""
    if isinstance(model, analysis.Monitor):
        return model.decision_function(rows)
    if getattr(model, "regress_out", None) is not None:
        return model.transform(rows, regress_out=rows.sum(axis=1))
    if hasattr(model, "predict"):
        return model.predict(rows)
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows)
    return model.transform(rows)


def main():
    folder = Path(__file__).parent / f"version_{FORMAT_VERSION}"
    folder.mkdir()
    expected = {}
    for name, (model, rows) in models().items():
        save(model, folder / f"{name}.model")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        expected[f"{name}_rows"], expected[name] = rows, outputs(model, rows)
    np.savez(folder / "expected.npz", **expected)


if __name__ == "__main__":
    main()
