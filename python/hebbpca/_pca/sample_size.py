"""Whether there are rows and weight enough for a variance."""

from hebbpca._common.warn import warn

# Variances are divided by Σw − 1. If that is below this share of Σw, they are over twice the
# weighted mean squares, which no two rows or more of weight 1 or more can give.
_LEAST_FREEDOM = 0.5


def check_sample_size(n_rows: int, weight: float, n_features: int) -> None:
    if n_rows < 2:
        raise ValueError(
            f"X has {n_rows} sample(s) (shape=({n_rows}, {n_features})) while a minimum of 2 is "
            "required to estimate a variance."
        )
    if weight <= 1 + 1e-9:
        raise ValueError(
            f"sample_weight sums to {weight:g}{', all zero' if weight == 0 else ''}. Weights count "
            "rows, so their sum must be above 1. Multiply them by the number of rows."
        )

    if weight - 1 < _LEAST_FREEDOM * weight * (1 - 1e-9):
        warn(
            f"sample_weight sums to only {weight:.9g} over {n_rows} rows. Weights count rows, so "
            f"variances are divided by their sum less 1, and come out {weight / (weight - 1):.3g} "
            "times the weighted mean squares. Multiply the weights by the number of rows.",
            RuntimeWarning,
        )
