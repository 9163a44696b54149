"""The block-time study (after Lichtner-Bajjaoui 2020): gate-to-gate minutes from the schedule.

Every model predicts the overrun, the actual less the scheduled time, and is trained on the flights
inside the fences. The error is actual − predicted, so above 10 minutes the prediction is too short.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.linear_model import Ridge

from hebbpca.network import MLPRegressor
from hebbpca.plot import learning_curves
from plots.flights_data import Flights, load_split
from plots.output_folder import OUTPUT, save

MARGIN = 10  # minutes
TRAINING = {"early_stopping": True, "validation_fraction": 0.2, "n_iter_no_change": 5}
SIMPLE, DEEP, WIDE = "simple, 12-10", "deep, 5-12-10-5", "wide, 600-65"
CAUTIOUS = "quantile 0.9, 12-10"


def networks() -> dict[str, MLPRegressor]:
    return {
        SIMPLE: MLPRegressor((12, 10), **TRAINING),
        DEEP: MLPRegressor((5, 12, 10, 5), **TRAINING),
        WIDE: MLPRegressor((600, 65), **TRAINING),
        "linear 70, then 12-10": MLPRegressor(
            (70, 12, 10), activation=["identity", "relu", "relu"], **TRAINING
        ),
        CAUTIOUS: MLPRegressor((12, 10), loss="quantile", quantile=0.9, **TRAINING),
    }


def baselines() -> dict[str, Any]:
    return {
        "ridge regression": Ridge(),
        "scikit-learn's MLP, 12-10": neural_network.MLPRegressor(
            hidden_layer_sizes=(12, 10), random_state=0, **TRAINING
        ),
    }


def table(errors: dict[str, NDArray[np.float64]]) -> str:
    lines = ["| model | MAE | MSE | beyond 10 min | too short |", "|---|---|---|---|---|"]
    for name, e in errors.items():
        lines.append(
            f"| {name} | {np.abs(e).mean():.2f} | {np.mean(e**2):.0f} "
            f"| {np.mean(np.abs(e) > MARGIN):.1%} | {np.mean(e > MARGIN):.1%} |"
        )
    return "\n".join(lines)


def draw_fences(train: Flights, fences: tuple[float, float]) -> None:
    figure, ax = plt.subplots(figsize=(4.5, 6), layout="constrained")
    fliers = {"marker": ".", "markersize": 3, "alpha": 0.2}
    boxes = ax.boxplot(train.overrun, widths=0.5, flierprops=fliers)
    for fence in fences:
        ax.axhline(fence, color="C3", linestyle="--")
        ax.annotate(f"fence, {fence:+.0f}", (1.25, fence + 3), color="C3")
    outside = len(boxes["fliers"][0].get_xdata()) / len(train.overrun)
    ax.set(xticks=[], ylabel="actual − scheduled block time (minutes)")
    ax.set_title(f"{outside:.1%} of training flights are outliers")
    save(figure, "flights_fences")


def draw_curves(models: dict[str, MLPRegressor]) -> None:
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharey=True, layout="constrained")
    for ax, (name, model) in zip(axes.flat, models.items(), strict=False):
        learning_curves(model, metric="mae", ax=ax).set(title=name, ylabel="MAE (minutes)")
    save(figure, "flights_learning_curves")


def draw_errors(errors: dict[str, NDArray[np.float64]]) -> None:
    figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    for name, e in errors.items():
        label = f"{name}: {np.mean(e > MARGIN):.0%} too short"
        ax.hist(e, np.arange(-79.5, 81, 2), histtype="step", linewidth=1.5, label=label)
    for margin in (-MARGIN, MARGIN):
        ax.axvline(margin, color="0.4", linestyle="--", linewidth=1)
    ax.set(xlabel="actual − predicted block time (minutes)", ylabel="test flights", xlim=(-80, 80))
    ax.set_title(f"Errors on the whole test set, with lines at ±{MARGIN} minutes")
    ax.legend(loc="upper right", fontsize="small")
    save(figure, "flights_errors")


def draw_histograms(errors: dict[str, NDArray[np.float64]]) -> None:
    figure, axes = plt.subplots(
        1, len(errors), figsize=(12, 4), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (name, e) in zip(axes, errors.items(), strict=True):
        zones = {
            "too long": e[e < -MARGIN],
            f"within ±{MARGIN}": e[np.abs(e) <= MARGIN],
            "too short": e[e > MARGIN],
        }
        labels = [f"{zone}: {len(part) / len(e):.1%}" for zone, part in zones.items()]
        bins, colors = np.arange(-60, 81, 2), ["C0", "0.7", "C3"]
        ax.hist(list(zones.values()), bins, stacked=True, color=colors, label=labels)
        for margin in (-MARGIN, MARGIN):
            ax.axvline(margin, color="0.4", linestyle="--", linewidth=1)
        ax.set(title=f"{name}: MAE {np.abs(e).mean():.2f} min", xlim=(bins[0], bins[-1]))
        ax.legend(title="the prediction was", loc="upper right", fontsize="small")
    axes[0].set_ylabel("test flights")
    figure.supxlabel("actual − predicted block time (minutes)", fontsize="medium")
    save(figure, "flights_histograms")


def main() -> None:
    train, test, fences = load_split()
    draw_fences(train, fences)
    train = train.within(fences)

    ours, errors = networks(), {"the schedule itself": test.overrun}
    for name, model in (baselines() | ours).items():
        model.fit(train.X, train.overrun.astype(np.float32))
        errors[name] = test.overrun - model.predict(test.X)
    draw_curves(ours)
    draw_errors({name: errors[name] for name in ("the schedule itself", WIDE, CAUTIOUS)})
    draw_histograms({name: errors[name] for name in (SIMPLE, DEEP, WIDE)})

    inside = (fences[0] <= test.overrun) & (test.overrun <= fences[1])
    report = (
        f"All {len(inside):,} test flights\n\n{table(errors)}\n\n"
        f"The {inside.sum():,} inside the fences {fences}\n\n"
        f"{table({name: e[inside] for name, e in errors.items()})}\n"
    )
    (OUTPUT / "flights.md").write_text(report, encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
