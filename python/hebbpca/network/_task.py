"""What a network is asked to learn: inputs, targets and a loss, and the rows that take part."""

import math
from dataclasses import dataclass

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import network as core
from hebbpca._rows.tables import Table
from hebbpca.network._engine import rows_of, training_rows_of


@dataclass(frozen=True)
class Targets:
    values: Table
    n_outputs: int
    loss: core.Loss

    @property
    def are_classes(self) -> bool:
        return self.loss.kind in (core.LossKind.logistic, core.LossKind.softmax)


class Task:
    """Rows of weight zero are left out, and the other weights are scaled to a mean of 1."""

    def __init__(self, X: Table, targets: Targets, weights: Array | None, n_threads: int) -> None:
        self.X, self.targets = X, targets
        self.training = np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)
        self.validation = self.training[:0]
        self._weights = weights
        self._input_rows = training_rows_of(X, n_threads)
        self._target_rows = rows_of(targets.values)

    def hold_out(self, fraction: float, rng: np.random.RandomState) -> None:
        """Move a random share of the rows to validation, with each class in proportion."""
        n_rows = len(self.training)
        n_held = math.ceil(fraction * n_rows)
        if not 2 <= n_held < n_rows:
            raise ValueError(
                "early_stopping needs 2 rows to validate on and 1 to train on; "
                f"validation_fraction={fraction} of n_samples={n_rows} holds out {n_held}."
            )
        rows = rng.permutation(self.training)
        if self.targets.are_classes and self.targets.values.shape[1] == 1:
            rows = rows[np.argsort(self.targets.values[rows, 0], kind="stable")]
        held = ((np.arange(n_held) + 0.5) * (n_rows / n_held)).astype(np.intp)
        self.training, self.validation = np.sort(np.delete(rows, held)), np.sort(rows[held])

    def mean_weight(self, rows: Array) -> float:
        return 1.0 if self._weights is None else float(np.sum(self._weights[rows] / len(rows)))

    def shares(self, rows: Array) -> Array:
        """A weight for every row of X: 0 outside `rows`, and with a mean of 1 inside."""
        shares = np.zeros(self.X.shape[0], self.X.dtype)
        shares[rows] = 1 if self._weights is None else self._weights[rows] / self.mean_weight(rows)
        return shares

    def examples(self, rows: Array) -> core.Examples:
        weights = None if self._weights is None else self.shares(rows)
        return core.Examples(self._input_rows, self._target_rows, weights, rows)

    def constant_output(self, rows: Array) -> Array:
        """What to answer without looking at the inputs: a mean, a quantile, or even odds."""
        values, loss = self.targets.values, self.targets.loss
        if self.targets.are_classes:
            return np.zeros(self.targets.n_outputs)
        if loss.kind == core.LossKind.quantile:
            return np.asarray(np.quantile(values[rows], loss.quantile, axis=0))
        return np.asarray(values.T @ (self.shares(rows) / len(rows)))
