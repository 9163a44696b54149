"""What sets three cultivars' wines apart, and which wines a model of one cultivar rejects."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame
from sklearn.datasets import load_wine

from hebbpca import HebbianPCA, analysis, plot
from plots.output_folder import save


def main() -> None:
    X, y = load_wine(return_X_y=True, as_frame=True)
    cultivar = y.map({0: "A", 1: "B", 2: "C"}).rename("cultivar")
    figure, axes = plt.subplot_mosaic(
        [["count", "scores", "outliers"], ["biplot"] * 3],
        height_ratios=(2, 3),
        figsize=(14, 10),
        layout="constrained",
        gridspec_kw={"wspace": 0.08},
    )

    count = choose_count(X, axes["count"])
    model = HebbianPCA(count, scale=True).fit(X)
    print(analysis.varimax(model).loadings.round(2))
    plot.scores(model, X, color=X["alcohol"], ax=axes["scores"]).set_title("Scores")
    plot.biplot(model, X, color=cultivar, ax=axes["biplot"]).set_title("Biplot")

    usual = X[cultivar == "A"]
    model_of_a = HebbianPCA(count, scale=True).fit(usual)
    flagged = analysis.outliers(model_of_a, X, reference=usual).flagged
    print("The share of each cultivar that a model of A flags:")
    print(flagged.groupby(cultivar).mean().round(2).to_string(header=False))
    ax = plot.outliers(model_of_a, X, reference=usual, ax=axes["outliers"])
    ax.set_title(f"A model of cultivar A's {len(usual)} wines:\n{ax.get_title()}", size="medium")
    save(figure, "wines")


def choose_count(X: DataFrame, ax: Axes) -> int:
    count, eigenvalues, thresholds = analysis.parallel_analysis(X)
    numbers = np.arange(1, len(eigenvalues) + 1)
    ax.plot(numbers, eigenvalues, marker="o", label="the wines")
    ax.plot(numbers, thresholds, linestyle="--", label="shuffled columns, 95th percentile")
    ax.set(xlabel="component", ylabel="variance", xticks=numbers)
    ax.set_title(f"Parallel analysis keeps {count} components")
    ax.legend()
    return count


if __name__ == "__main__":
    main()
