"""Summaries that stay on the device that their batches come from.

An update waits once for the batch's moments. The exact solver waits for nothing else, and the
block solver for the small matrices of each product. An answer is found from a copy on the host.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Arrival, Covariance, Factor, Precision, StreamContext
from hebbpca._gpu.device import Device, on_its_device
from hebbpca._streaming.summaries import Summary


def beside(batch: Any, summary: Summary, context: StreamContext) -> Summary:
    """The summary, in the place where it can take this batch in."""
    if batch.is_on_host:
        return summary.on_host()
    if isinstance(summary, Factor | DeviceFactor) and context.has_large_columns:
        return summary.on_host()  # only the host's factor keeps large columns apart
    device, held = batch.device.pinned(), getattr(summary, "device", None)
    if held is not None and held.is_same_as(device):
        return summary
    on_host = summary.on_host()
    with device.active():
        if isinstance(on_host, Factor):
            factor, discarded = on_host.state
            return DeviceFactor(device, device.upload(factor.T).T, on_host.values, discarded)
        (scatter,) = on_host.state
        return DeviceCovariance(device, device.upload(scatter.T))


@dataclass(frozen=True, eq=False)
class DeviceCovariance:
    device: Device
    scatter: AnyArray

    @on_its_device
    def rescaled(self, factors: Array, growth: float, context: StreamContext) -> Self:
        f = self.device.upload(factors)
        scatter = self.scatter * f
        scatter *= f[:, None]
        return replace(self, scatter=scatter)

    @on_its_device
    def updated(self, batch: Any, arrival: Arrival, context: StreamContext) -> Self:
        scatter = batch.square()
        scatter += self.scatter
        batch.batch.finish_reading()
        return replace(self, scatter=scatter)

    @on_its_device
    def follow(self, earlier: Array, count: int, context: StreamContext) -> Array:
        def times_scatter(W: Array) -> Array:
            return self.device.download(self.device.upload(W.T) @ self.scatter).T

        return _core.follow_eigenvectors(times_scatter, earlier, count, context)

    @on_its_device
    def on_host(self) -> Covariance:
        return Covariance(self.device.download(self.scatter).T)

    def __reduce__(self) -> tuple[Any, ...]:
        return Covariance, self.on_host().state


@dataclass(frozen=True, eq=False)
class DeviceFactor:
    device: Device
    factor: AnyArray
    values: Array  # its columns' squared lengths
    discarded: float

    @on_its_device
    def rescaled(self, factors: Array, growth: float, context: StreamContext) -> Summary:
        if context.has_large_columns:
            return self.on_host().rescaled(factors, growth, context)
        device = self.device
        factor, values = self.factor * device.upload(factors)[:, None], self.values * growth
        if factors.min() < factors.max() or growth == 0:  # the columns must be made orthogonal anew
            rotation, values = _core.leading_rotation(device.download(factor.T @ factor), context)
            factor = factor @ device.upload(rotation)
        return DeviceFactor(device, factor, values, self.discarded * growth)

    @on_its_device
    def updated(self, batch: Any, arrival: Arrival, context: StreamContext) -> Self:
        sketch = DeviceSketch(self.device, batch, self.factor, context.seed)
        values, discarded = _core.update_sketch(sketch, self.values, arrival, context)
        return type(self)(self.device, sketch.Y, values, self.discarded + discarded)

    def follow(self, earlier: Array, count: int, context: StreamContext) -> Array:
        return self.on_host().follow(earlier, count, context)

    @on_its_device
    def on_host(self) -> Factor:
        return Factor(self.device.download(self.factor), self.discarded)

    def __reduce__(self) -> tuple[Any, ...]:
        return Factor, self.on_host().state


class DeviceSketch:
    """The `Sketch` of cpp/streaming/block_update.hpp."""

    def __init__(self, device: Device, operator: Any, F: AnyArray, seed: int) -> None:
        self.device, self.operator, self.F, self.Y = device, operator, F, F
        self.random = np.random.default_rng(seed)
        self.known_gram: Array | None = None

    def multiply(self, n_columns: int, precision: Precision) -> Array:
        device, xp = self.device, self.device.xp
        lengths = xp.sum(self.Y * self.Y, axis=0) ** 0.5
        W = self.Y / xp.where(lengths > 0, lengths, 1.0)
        n, known = W.shape
        if known < n_columns:
            fresh = device.upload(self.random.uniform(-1, 1, (n, n_columns - known)))
            fresh = fresh - W @ (W.T @ fresh)
            W = xp.concat([W.T, device.whiten(fresh, fresh.T @ fresh).T]).T
        self.Y = self.operator.product(W, precision) + self.F @ (self.F.T @ W)
        # One wait brings YᵀY too, which is all that a float32 update asks for next.
        both = device.download(xp.concat([W.T @ self.Y, self.Y.T @ self.Y]))
        self.known_gram = both[n_columns:]
        return both[:n_columns]

    def recombine(self, C: Array) -> None:
        self.Y, self.known_gram = (self.device.upload(C.T) @ self.Y.T).T, None

    def gram(self) -> Array:
        if self.known_gram is None:
            return self.device.download(self.Y.T @ self.Y)
        return self.known_gram
