"""Moments by array operations. Those of some rows are [weight, mean, scatter, magnitude] × columns.

Sums are taken about a column's heaviest value, so that a constant column's are exactly 0.
"""

import math

from hebbpca._common.inputs import FLOAT64, LARGEST_VALUE
from hebbpca._common.types import AnyArray
from hebbpca._gpu.decoder import Decoder
from hebbpca._gpu.device import Device


def of_plain_tile(device: Device, X: AnyArray) -> AnyArray:
    """Rows with no weights and no decoding. X is overwritten, and nothing else has its size."""
    xp = device.xp
    magnitude = xp.maximum(device.largest(X), -device.smallest(X))
    anchor = device.cast(X[0, :], FLOAT64, copy=True)
    X -= anchor
    offset = xp.mean(X, axis=0)
    X -= offset
    X *= X
    return xp.stack(
        [xp.full_like(anchor, X.shape[0]), anchor + offset, xp.sum(X, axis=0), magnitude]
    )


def of_tile(
    device: Device, X: AnyArray, weights: AnyArray | None, decoder: Decoder, *, gaps: bool
) -> AnyArray:
    xp = device.xp
    is_bad = xp.any(xp.abs(X) > LARGEST_VALUE, axis=0)
    X = decoder.decoded(X)
    weights = xp.ones_like(X[:, :1]) if weights is None else weights
    if gaps:
        weights = xp.where(xp.isnan(X), xp.zeros_like(weights), weights)
    else:
        is_bad |= xp.any(xp.isnan(X), axis=0)
    magnitude = device.largest(xp.where(weights > 0, xp.abs(X), 0.0))
    return xp.stack([*_weighted(device, X, weights), xp.where(is_bad, math.inf, magnitude)])


def merged(device: Device, parts: AnyArray) -> AnyArray:
    """From 4 × parts × columns to 4 × columns (Chan, Golub and LeVeque 1979)."""
    if parts.shape[1] == 1:
        return parts[:, 0, :]
    weights, means, scatters, magnitudes = (parts[kind, ...] for kind in range(4))
    weight, mean, between = _weighted(device, means, weights)
    scatter = between + device.xp.sum(scatters, axis=0)
    return device.xp.stack([weight, mean, scatter, device.largest(magnitudes)])


def _weighted(device: Device, values: AnyArray, weights: AnyArray) -> list[AnyArray]:
    """Each column's weight, mean and scatter. `weights` has one column, or one for each."""
    xp = device.xp
    weight = xp.sum(weights, axis=0)
    heaviest = xp.where(weights == device.largest(weights), values, -math.inf)
    anchor = xp.where(weight > 0, device.largest(heaviest), 0.0)
    deviations = xp.where(weights > 0, values, anchor)
    deviations -= anchor
    offset = xp.sum(deviations * weights, axis=0) / xp.where(weight > 0, weight, 1.0)
    deviations -= offset
    deviations *= deviations
    deviations *= weights
    return [xp.broadcast_to(weight, anchor.shape), anchor + offset, xp.sum(deviations, axis=0)]
