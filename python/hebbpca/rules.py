"""The C++ perceptron and learning rules, for study.

They work on X as given, so centre it first. The arithmetic is float32 if the weights are, and
float64 otherwise. With n inputs and k neurons, the weights W are n×k and the outputs are O = XW.

Examples
--------
>>> import numpy as np
>>> from sklearn.datasets import load_iris
>>> from hebbpca.rules import Sanger
>>> X = load_iris().data - load_iris().data.mean(axis=0)
>>> rule = Sanger(np.eye(4, 2))
>>> history = rule.train(X, n_steps=1000, learning_rate=0.01)
>>> rule.eigenvalues(X).round(3)
array([4.228, 0.243])
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from hebbpca import _core
from hebbpca._common.history import RuleHistory
from hebbpca._common.inputs import DROP_OR_IMPUTE, reject_unusable_value
from hebbpca._common.parameters import check_choice, check_integer, check_real
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._rows.opening import host_array

__all__ = ["Hebb", "Oja", "Perceptron", "Sanger"]

# Past this cosine, a column takes a quarter of an earlier one's variance for its own.
_LARGEST_COSINE = 0.5

_MOST_RECORDED_WEIGHTS = 2**23  # numbers in a history, which is 64 MB of float64
_MOST_SAMPLED_ROWS = 1000  # enough to show the cloud's shape in a plot


class Perceptron:
    """k linear neurons. Column i of `weights` holds neuron i's; the array is copied."""

    _classes: ClassVar[tuple[Any, Any]] = (_core.Perceptron32, _core.Perceptron64)

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = weights

    @property
    def weights(self) -> Array:
        """A copy of W. Assign to it to set the weights."""
        return self._neurons.weights()  # type: ignore[no-any-return]

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        try:
            W = _dense(weights)
        except ValueError as error:
            raise ValueError(f"weights must be a finite n×k array. {error}") from error
        is_single = W.dtype.kind == "f" and W.dtype.itemsize <= 4
        self._dtype = np.float32 if is_single else np.float64
        self._n_inputs = len(W)
        self._neurons = self._classes[not is_single](W)

    def forward(self, X: ArrayLike) -> Array:
        """O = XW"""
        return _finite(self._neurons.forward(self._samples(X)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weights,)

    def _samples(self, X: ArrayLike, least_rows: int = 1) -> Array:
        rows = _dense(X, least_rows)
        if rows.shape[1] != self._n_inputs:
            raise ValueError(f"X has {rows.shape[1]} features, for {self._n_inputs} inputs.")
        with np.errstate(over="ignore"):
            rounded = np.ascontiguousarray(rows, self._dtype)
        if not np.isfinite(rounded).all():
            raise ValueError("X overflows float32. Scale it down, or use float64 weights.")
        if (
            0
            < max(float(rows.max()), -float(rows.min()))
            < float(np.finfo(self._dtype).tiny) ** 0.4
        ):
            raise ValueError(f"X's squares underflow {rounded.dtype}. Scale it up.")
        return rounded


class _Rule(Perceptron):
    def gradient(self, X: ArrayLike) -> Array:
        """The rule's direction G at the current weights, n×k."""
        return _finite(self._neurons.gradient(self._samples(X)))

    def update(
        self, X: ArrayLike, learning_rate: float = 0.01, *, step: str = "normalized"
    ) -> None:
        """Take one step along `gradient(X)`.

        Parameters
        ----------
        X : array of shape (n_samples, n_inputs)
        learning_rate : float
            η
        step : {"normalized", "plain"}
            "normalized" is w_i += η g_i / ‖g_i‖. "plain" is W += η G / n_samples, which on one
            row is the textbook's online rule.
        """
        rows, rate, kind = self._samples(X), _check_rate(learning_rate), _check_step(step)
        with _explaining_divergence(kind, rate):
            self._neurons.update(rows, rate, kind)

    def train(
        self,
        X: ArrayLike,
        n_steps: int,
        learning_rate: float = 0.01,
        *,
        step: str = "normalized",
        batch_size: int | None = None,
    ) -> RuleHistory:
        """Call `update` `n_steps` times, in C++. If that fails, the weights stay as they were.

        Parameters
        ----------
        X, learning_rate, step
            As in `update`.
        n_steps : int
        batch_size : int, optional
            Each step takes this many of the next rows, in order, and X is read round and round.
            The last batch of a round may be short. By default each step takes all of X. With
            small batches use `step="plain"`, since normalizing them changes where the rule rests.

        Returns
        -------
        history
            `weights`, of shape (n_records, n_inputs, k), holds W at the start and at up to a few
            hundred steps, the `weight_iterations`. `eigenvalues` and `residuals` are those of all
            of X at the `iterations`: every step, or with a `batch_size`, those whose W is kept.
        """
        rows, start = self._samples(X, least_rows=2), self.weights
        n_steps = check_integer("n_steps", n_steps, 0)
        rate, kind = _check_rate(learning_rate), _check_step(step)
        size = 0 if batch_size is None else check_integer("batch_size", batch_size, 1)
        recorded = _recorded_steps(n_steps, max(_MOST_RECORDED_WEIGHTS // start.size, 1))
        with _explaining_divergence(kind, rate):
            estimates, weights = self._neurons.train(rows, n_steps, rate, kind, size, recorded)

        iterations, passes, values, residuals = estimates
        if size:
            rounds, batches = np.divmod(iterations, -(-len(rows) // size))
            passes = rounds + batches * size / len(rows)
        history = RuleHistory(iterations, passes, values / (len(rows) - 1), residuals)
        history.weight_iterations = np.append(0, recorded)
        history.weights = weights.T.reshape(-1, *start.T.shape).transpose(0, 2, 1)
        if len(start) == 2:
            history.sample = rows[:: -(-len(rows) // _MOST_SAMPLED_ROWS)].copy()
        if n_steps:
            self._check_outcome(kind)
        return history

    def _check_outcome(self, step: _core.Step) -> None:
        """Warn if training has ended where the rule is not meant to."""

    def eigenvalues(self, X: ArrayLike) -> Array:
        """Each neuron's Rayleigh quotient, ‖Xw‖² / ((N − 1)‖w‖²)."""
        rows = self._samples(X, least_rows=2)
        values: Array = self._neurons.rayleigh_quotients(rows) / (len(rows) - 1)
        with np.errstate(over="ignore"):
            return _finite(values.astype(self._dtype))


class Hebb(_Rule):
    """Hebb's rule, G = XᵀO. Every column turns to the first component, and grows without end."""

    _classes = (_core.Hebb32, _core.Hebb64)


class Oja(_Rule):
    """Oja's rule, G = XᵀO − W diag(OᵀO). Every column goes to the first component."""

    _classes = (_core.Oja32, _core.Oja64)


class Sanger(_Rule):
    """Sanger's rule, G = XᵀO − W triu(OᵀO). Column i goes to the i-th component."""

    _classes = (_core.Sanger32, _core.Sanger64)

    def _check_outcome(self, step: _core.Step) -> None:
        W = self.weights.astype(np.float64)
        W /= np.maximum(np.linalg.norm(W, axis=0), np.finfo(np.float64).tiny)
        cosines = np.triu(np.abs(W.T @ W), 1)
        if cosines.max() <= _LARGEST_COSINE:
            return
        i, j = np.unravel_index(cosines.argmax(), cosines.shape)
        reason = (
            "Plain steps part them at a rate of learning_rate times their variances: take more "
            "steps, or standardize X"
            if step == _core.Step.plain
            else "Steps of one length cannot part variances of very different sizes: standardize "
            "X, or take more steps at a lower learning_rate"
        )
        warn(
            f"Columns {i} and {j} of the weights end far from orthogonal, with a cosine of "
            f"{cosines[i, j]:.2f}, so they are not yet two components. {reason}, or use "
            "HebbianPCA(solver='sanger').",
            ConvergenceWarning,
        )


def _recorded_steps(n_steps: int, most: int) -> Array:
    """The last step, and fewer than 400 before it: 200 evenly spaced, and more at the start, where
    the weights move fastest. They are thinned out to `most`."""
    steps, even_spacing = [0], -(-n_steps // 200)
    while steps[-1] < n_steps:
        spacing = min(max(steps[-1] // 10, 1), even_spacing)
        steps.append(min(steps[-1] + spacing, n_steps))
    stride = -(-len(steps) // most)
    return np.array(steps[:0:-stride][::-1], np.int64)


@contextmanager
def _explaining_divergence(step: _core.Step, rate: float) -> Iterator[None]:
    try:
        yield
    except OverflowError as error:
        if step != _core.Step.plain:
            raise
        raise OverflowError(
            f"The weights overflow in plain steps at learning_rate={rate:g}. Hebb's rule grows "
            "without end, and Oja's and Sanger's diverge unless learning_rate is below 1/‖x‖² for "
            "the rows x. Lower learning_rate, take fewer steps, or scale X down."
        ) from error


def _check_step(step: str) -> _core.Step:
    return _core.Step[check_choice("step", step, ("normalized", "plain"))]


def _finite(result: Array) -> Array:
    if not np.isfinite(result).all():
        raise OverflowError("The products overflow. Scale X down, or use float64 weights.")
    return result


def _check_rate(learning_rate: float) -> float:
    return check_real("learning_rate", learning_rate, high=1e15)


def _dense(X: ArrayLike, least_rows: int = 1) -> Array:
    rows: Array = host_array(X)
    if scipy.sparse.issparse(rows):
        raise ValueError("The rules take dense arrays. HebbianPCA runs them on sparse data.")
    if len(rows) < least_rows:
        raise ValueError(f"At least {least_rows} row(s) are needed; got shape {rows.shape}.")
    reject_unusable_value(rows, 0, remedy=DROP_OR_IMPUTE)
    return rows
