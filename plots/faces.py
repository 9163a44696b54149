"""The three rules on 100 faces of Labeled Faces in the Wild, and every solver beside them."""

import matplotlib.pyplot as plt
import numpy as np
from skimage.data import lfw_subset

from hebbpca import HebbianPCA, compare, plot
from hebbpca.rules import Hebb, Oja, Sanger
from plots.output_folder import save

K, STEPS, RATE = 12, 1500, 0.01


def main() -> None:
    faces = lfw_subset()[:100]
    X = faces.reshape(100, -1)
    exact = HebbianPCA(K, solver="exact").fit(X)

    start = np.random.default_rng(0).standard_normal((X.shape[1], K))
    start /= np.linalg.norm(start, axis=0)
    figure, axes = plt.subplots(
        2, 3, figsize=(12, 7), sharey=True, sharex=True, layout="constrained"
    )
    eigenfaces = {}
    for rule_class, (top, bottom) in zip((Hebb, Oja, Sanger), axes.T, strict=True):
        name, rule = rule_class.__name__, rule_class(start)
        history = rule.train(X - exact.mean_, STEPS, RATE)
        plot.convergence(history, exact=exact.explained_variance_, ax=top)
        top.set(title=f"{name}: {K} neurons, normalized step", xscale="log")
        # Each neuron takes the sign of the component that it learns: its own, or else the first.
        learned = rule.weights.T
        goals = exact.components_ if rule_class is Sanger else exact.components_[0]
        eigenfaces[name] = learned * np.sign((learned * goals).sum(axis=1, keepdims=True))

        k = K if rule_class is Sanger else 1
        model = HebbianPCA(k, solver=name.lower(), tol=0, max_iter=STEPS, init=start.T[:k]).fit(X)
        plot.convergence(model, exact=exact.explained_variance_, ax=bottom)
        bottom.set(title=f"{name}: {k} neuron{'s' * (k > 1)}, adaptive step", xscale="log")
    for ax in axes.flat:
        ax.label_outer()
    save(figure, "eigenvalues")

    grid = plot.components(eigenfaces | {"exact": exact}, faces.shape[1:])
    grid.suptitle(f"Eigenfaces after {STEPS:,} steps: only Sanger's neurons learn different ones")
    save(grid, "eigenfaces")

    result = compare(X, K)
    print(result)
    ax = plot.comparison(result)
    ax.set_title(f"{K} components of 100 faces (Hebb and Oja find one)")
    save(ax.figure, "solvers")


if __name__ == "__main__":
    main()
