"""Three ways downhill. Each yields the encoder and the decoder after every step, for ever."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.polynomial import polynomial

from hebbpca._common.types import Array
from hebbpca.linear._loss import CompressedLoss

Path: TypeAlias = Iterator[tuple[Array, Array]]

_LAST_MOVE = 1e-8  # a move of this share of ‖B‖ changes the loss by its square, which is rounding


def alternate(compressed: CompressedLoss, D: Array) -> Path:
    """Best responses in turn. The subspace's error shrinks by ℓ(k+1)/ℓ(k) a sweep."""
    while True:
        # Any T may come between the two. Orthonormal rows keep the weights from drifting in size.
        E = compressed.solve(compressed.B @ compressed.decoder_basis(D).T)  # MD⁺, as D⁺ = Dᵀ
        D = compressed.best_decoder(E)
        yield E, D


def fixed_steps(compressed: CompressedLoss, E: Array, D: Array, learning_rate: float) -> Path:
    """Plain gradient descent on the mean loss."""
    rate = learning_rate / compressed.total_weight
    while True:
        dE, dD = compressed.gradients(E, D)
        E, D = E - rate * dE, D - rate * dD
        yield E, D


def conjugate_steps(compressed: CompressedLoss, E: Array, D: Array) -> Path:
    """Conjugate gradients (Polak and Ribière 1969), each step to the lowest point of its line.

    Outputs in units too small to show in the loss give a line no lowest point. So once the loss
    can fall no further, best responses take over.
    """
    whole = float(np.linalg.norm(compressed.B))
    last, last_slope = np.zeros(E.size + D.size), np.inf
    direction = last
    while True:
        g, scaled = (
            _joined(*compressed.gradients(E, D)),
            _joined(*compressed.scaled_gradients(E, D)),
        )
        direction = max(float(scaled @ (g - last)) / last_slope, 0) * direction - scaled
        last, last_slope = g, float(scaled @ g) or np.inf
        dE, dD = direction[: E.size].reshape(E.shape), direction[E.size :].reshape(D.shape)
        t = _lowest_point(compressed, E, D, dE, dD)
        E, D = E + t * dE, D + t * dD
        yield E, D
        if compressed.has_small_outputs and compressed.slack(E, D, whole) < _LAST_MOVE:
            yield from alternate(compressed, D)


def _joined(E: Array, D: Array) -> Array:
    return np.concatenate([E.ravel(), D.ravel()])


def _lowest_point(compressed: CompressedLoss, E: Array, D: Array, dE: Array, dD: Array) -> float:
    """At (E + t·dE, D + t·dD) the residual is P − tQ − t²R, so the loss is a quartic in t."""
    H, dH = compressed.A @ E, compressed.A @ dE
    P, Q, R = (term.ravel() for term in (compressed.B - H @ D, dH @ D + H @ dD, dH @ dD))
    change = np.array([0, -2 * P @ Q, Q @ Q - 2 * P @ R, 2 * Q @ R, R @ R])
    # Near the end the root that matters is tiny beside the others, and is lost in their rounding.
    # So find the roots' reciprocals, of which it is the largest.
    reciprocals = np.roots(polynomial.polyder(change)).real
    stops = np.r_[0, 1 / reciprocals[np.abs(reciprocals) > 1e-30]]
    return float(stops[np.argmin(polynomial.polyval(stops, change))])
