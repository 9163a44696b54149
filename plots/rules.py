"""The online rules on two inputs: Hebb's weights grow, Oja's settle, and Sanger's part."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

from hebbpca import plot
from hebbpca.rules import Hebb, Oja, Sanger
from plots.output_folder import save

STEPS, RATE = 3000, 0.005
START = np.array([[0.5, -0.1], [-0.3, 0.3]])  # a column for each of two neurons
TITLES = {
    Hebb: "Hebb's rule: both neurons turn to the first component, and grow without end",
    Oja: "Oja's rule: both settle on the unit circle, at the first component",
    Sanger: "Sanger's rule: the second neuron parts from the first, to the second component",
}


def main() -> None:
    X = load_wine().data[:, [0, 12]]  # the wines' alcohol and proline
    X = np.random.default_rng(0).permutation((X - X.mean(axis=0)) / X.std(axis=0))
    axes = np.linalg.eigh(np.cov(X.T))[1][:, ::-1]

    figure = plt.figure(figsize=(9, 11), layout="constrained")
    for (rule_class, title), row in zip(TITLES.items(), figure.subfigures(3), strict=True):
        rule = rule_class(START)
        plot.weights(rule.train(X, STEPS, RATE, step="plain", batch_size=1), fig=row)
        row.suptitle(title)
        lengths = np.linalg.norm(rule.weights, axis=0)
        angles = np.degrees(np.arccos(np.abs(axes[:, 0] @ rule.weights / lengths)))
        print(
            f"{rule_class.__name__}: lengths {lengths[0]:.3g} and {lengths[1]:.3g}, at "
            f"{angles[0]:.0f}° and {angles[1]:.0f}° from the first component"
        )
    save(figure, "rules")


if __name__ == "__main__":
    main()
