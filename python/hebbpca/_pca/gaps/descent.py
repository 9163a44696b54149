"""EM, accelerated: its step is corrected by the last few, as in L-BFGS (Nocedal 1980).

Each try reads the rows once, and a step is kept only if the likelihood does not fall.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Precision
from hebbpca._pca.gaps.gaussian import Gaussian
from hebbpca._pca.gaps.likelihood import Point, pack
from hebbpca._pca.gaps.problem import Problem
from hebbpca._pca.gaps.start import Start
from hebbpca._pca.gaps.steps import em_step, stride

MEMORY = 8  # steps
_LONGEST_STRIDE = 2.0
_FRESH_STRIDE = 0.3  # after a longer one, what was learned of the curvature is out of date
_LOSS_ROUNDING = 1e-6  # for each column


class _Secant(NamedTuple):
    step: Array
    change: Array  # of the gradient
    curvature: float  # their product


def descend(problem: Problem, start: Start, tol: float) -> Iterator[Point]:
    """The best point so far, after each read of the rows. It never ends."""
    model = start.model
    first = pack(model.V * np.sqrt(model.signal), start.mean, math.log(model.noise))
    point = Point(problem, first, _precision_for(model, math.inf, tol))
    yield point
    secants: deque[_Secant] = deque(maxlen=MEMORY)
    while True:
        step = _bounded_step(point, start, secants)
        precision = _precision_for(point.model, point.miss, tol)
        trial = Point(problem, point.parameters + step, precision)
        failures = 0
        while not (rise := _rise(point, trial)) <= 0:
            yield point
            failures += 1
            if secants and failures > 1:  # they mislead, so EM's own step is tried next
                secants.clear()
                step = _bounded_step(point, start, secants)
            else:  # back to the lowest point of a parabola
                slope = -float(point.gradient @ step)
                step *= min(0.5, max(0.1, slope / (2 * (rise + slope))))
            trial = Point(problem, point.parameters + step, precision)

        step, change = trial.parameters - point.parameters, trial.gradient - point.gradient
        if stride(point, step) > _FRESH_STRIDE or trial.has_no_noise != point.has_no_noise:
            secants.clear()
        elif (curvature := float(step @ change)) > 0:
            secants.append(_Secant(step, change, curvature))
        point = trial
        yield point


def _bounded_step(point: Point, start: Start, secants: deque[_Secant]) -> Array:
    step = -_corrected_step(point, start, secants)
    return step * (_LONGEST_STRIDE / max(stride(point, step), _LONGEST_STRIDE))


def _corrected_step(point: Point, start: Start, secants: deque[_Secant]) -> Array:
    gradient, shares = point.gradient.copy(), []
    for secant in reversed(secants):
        shares.append(secant.step @ gradient / secant.curvature)
        gradient -= shares[-1] * secant.change
    step = em_step(point, start, gradient)
    if secants:
        last = secants[-1]
        step *= last.curvature / (last.change @ em_step(point, start, last.change))
    for secant in secants:
        step += (shares.pop() - secant.change @ step / secant.curvature) * secant.step
    return step


def _rise(point: Point, trial: Point) -> float:
    """The change in the loss. One that rounding would hide is taken from the slopes instead."""
    rise = trial.loss - point.loss
    if abs(rise) <= _LOSS_ROUNDING * len(point.mean):
        return float((point.gradient + trial.gradient) @ (trial.parameters - point.parameters)) / 2
    return rise


def _precision_for(model: Gaussian, miss: float, tol: float) -> Precision:
    """Float32 is faster, and serves while its rounding is far below what is left to do."""
    rounding = 2**-24 * model.variances[0] / min(model.noise, model.signal[-1])
    may_be_last = miss <= 5 * tol  # a good step gains about this much
    is_enough = miss > max(1e-5, rounding) and rounding < 0.01
    return Precision.float32 if is_enough and not may_be_last else Precision.float64
