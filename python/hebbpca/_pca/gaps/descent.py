"""EM, accelerated: its step is corrected by the last few, as in L-BFGS (Nocedal 1980).

Each try reads the rows once, and a step is kept only if the likelihood does not fall.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Precision
from hebbpca._pca.gaps.likelihood import Point, Problem

MEMORY = 8  # steps
_LONGEST_STRIDE = 2.0
_FRESH_STRIDE = 0.3  # after a longer one, what was learned of the curvature is out of date
_LOSS_ROUNDING = 1e-6  # for each column


class _Secant(NamedTuple):
    step: Array
    change: Array  # of the gradient
    curvature: float  # their product


def descend(problem: Problem, start: Array, tol: float) -> Iterator[Point]:
    """The best point so far, after each read of the rows. It never ends."""
    point = Point(problem, start, Precision.float64)
    yield point
    secants: deque[_Secant] = deque(maxlen=MEMORY)
    while True:
        step = -_corrected_step(point, secants)
        step *= _LONGEST_STRIDE / max(point.stride(step), _LONGEST_STRIDE)
        while True:
            trial = Point(problem, point.parameters + step, _precision_for(point, tol))
            rise = _rise(point, trial)
            if rise <= 0:
                break
            yield point
            slope = -float(point.gradient @ step)
            step *= np.clip(slope / (2 * (rise + slope)), 0.1, 0.5)  # to a parabola's lowest point

        step, change = trial.parameters - point.parameters, trial.gradient - point.gradient
        if point.stride(step) > _FRESH_STRIDE:
            secants.clear()
        elif (curvature := float(step @ change)) > 0:
            secants.append(_Secant(step, change, curvature))
        point = trial
        yield point


def _corrected_step(point: Point, secants: deque[_Secant]) -> Array:
    gradient, shares = point.gradient.copy(), []
    for secant in reversed(secants):
        shares.append(secant.step @ gradient / secant.curvature)
        gradient -= shares[-1] * secant.change
    step = point.em_step(gradient)
    if secants:
        last = secants[-1]
        step *= last.curvature / (last.change @ point.em_step(last.change))
    for secant in secants:
        step += (shares.pop() - secant.change @ step / secant.curvature) * secant.step
    return step


def _rise(point: Point, trial: Point) -> float:
    """The change in the loss. One that rounding would hide is taken from the slopes instead."""
    rise = trial.loss - point.loss
    if abs(rise) <= _LOSS_ROUNDING * len(point.mean):
        return float((point.gradient + trial.gradient) @ (trial.parameters - point.parameters)) / 2
    return rise


def _precision_for(point: Point, tol: float) -> Precision:
    """Float32 is twice as fast, and serves while its rounding is far below what is left to do."""
    model = point.model
    rounding = 2**-24 * model.variances[0] / min(model.noise, model.signal[-1])
    is_far = point.miss > max(3 * tol, 1e-5, rounding) and rounding < 0.01
    return Precision.float32 if is_far else Precision.float64
