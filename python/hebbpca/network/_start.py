"""The weights that training starts from."""

import numpy as np
from scipy import sparse

from hebbpca._common.types import Array
from hebbpca.network._engine import Stack, forward
from hebbpca.network._task import Task

Weights = tuple[list[Array], list[Array]]

# g(0) and g′(0). ReLU has no slope at 0, so it is worked on its positive side.
_LINEAR_PART = {"identity": (0, 1), "logistic": (0.5, 0.25), "tanh": (0, 1), "relu": (0, 1)}
_BEND = 3  # the size of a spare unit's input at the largest score


def random_start(
    stack: Stack, last_activation: str, task: Task, rng: np.random.RandomState
) -> Weights:
    """Uniform weights (Glorot and Bengio 2010), and distance units centred on training rows."""
    coefs: list[Array] = []
    intercepts: list[Array] = []
    activations = [*stack.activations[:-1], last_activation]
    for depth, (n_inputs, n_units) in enumerate(stack.shapes):
        if stack.units[depth] == "dot":
            bound = np.sqrt((2 if activations[depth] == "logistic" else 6) / (n_inputs + n_units))
            coefs.append(rng.uniform(-bound, bound, (n_inputs, n_units)))
            intercepts.append(rng.uniform(-bound, bound, n_units))
            continue
        rows = task.X[rng.choice(task.training, n_units, replace=n_units > len(task.training))]
        if depth > 0:
            rows = forward(
                rows, coefs, intercepts, stack.activations[:depth], stack.units[:depth], 1
            )
        coefs.append((rows.toarray() if sparse.issparse(rows) else rows).T)
        intercepts.append(np.zeros(n_units))
    return coefs, intercepts


def small_signal_start(
    stack: Stack,
    weights: Weights,
    mean: Array,
    axes: Array,
    reach: float,
    amplitude: float,
    rng: np.random.RandomState,
) -> Weights:
    """Rewire `weights` to carry the principal scores (Bourlard and Kamp 1988).

    `axes` is n×k, and `reach` is the largest score. The first k units of each hidden layer get
    the scores, shrunk to ±`amplitude`, where g is nearly linear; the next layer undoes g's offset
    and slope. The other units feed neither those k nor the output yet. They get the scores large
    enough to bend, since features that are all linear would give training no way past PCA.
    """
    coefs, intercepts = weights
    k = axes.shape[1]
    # The signal is (what the layer below puts out − offset) @ reading.
    offset, reading = mean, axes * (amplitude / reach)
    for W, b, g in zip(coefs[:-1], intercepts, stack.activations, strict=False):
        lift, n_spare = 2 * amplitude if g == "relu" else 0, len(b) - k
        mixing = rng.standard_normal((k, n_spare)) * (_BEND / amplitude / np.sqrt(k))
        W[:, :k] = 0
        W[: len(reading)] = reading @ np.hstack([np.eye(k), mixing])
        b[:] = np.r_[np.full(k, lift), rng.uniform(-1, 1, n_spare)] - offset @ W[: len(reading)]
        level, slope = _LINEAR_PART[g]
        offset, reading = np.full(k, level + lift), np.eye(k) / slope
    decoder = reading @ axes.T * (reach / amplitude)
    coefs[-1][:] = 0
    coefs[-1][:k] = decoder
    intercepts[-1] = mean - offset @ decoder
    return coefs, intercepts
