"""From a gradient to a step: to first order EM's, but longer where EM is known to be slow.

Nothing here changes the answer, only the number of iterations.
"""

import math

import numpy as np

from hebbpca._common.types import Array
from hebbpca._pca.gaps.likelihood import Point, pack, unpack
from hebbpca._pca.gaps.start import Start

# Shares of the noise that keep the steps of a faint component finite.
_SHIFT, _DAMPING = 0.8, 0.1


def em_step(point: Point, start: Start, gradient: Array) -> Array:
    """The gradient over the curvature that complete rows would give."""
    problem, model = point.problem, point.model
    n, k = model.V.shape
    for_w, for_mean, for_noise = unpack(gradient, n)
    both = np.column_stack([for_w @ point.rotation.T, for_mean])  # a column each, and the mean's
    inside = model.V.T @ both
    step = _out_of_span(point, start, both - model.V @ inside) + model.V @ _in_span(point, inside)

    noise_curvature = max(problem.observed_shares.sum() - k, 0.1 * (n - k)) / 2
    noise_step = 0 if point.has_no_noise else for_noise / noise_curvature
    return pack(step[:, :k] @ point.rotation, step[:, k] * problem.center, noise_step)


def stride(point: Point, step: Array) -> float:
    """The largest relative change that a step makes in σ², or in a column of W."""
    for_w, _, for_noise = unpack(step, len(point.mean))
    lengths = np.square(for_w @ point.rotation.T).sum(axis=0)
    return max(abs(for_noise), math.sqrt((lengths / point.model.variances).max()))


def _out_of_span(point: Point, start: Start, gradient: Array) -> Array:
    """A component of variance λ turns towards a direction of variance μ by λ / (λ − μ) times a
    power iteration's step. A column's part is lengthened by the share of it that is missing."""
    model, shares = point.model, point.problem.observed_shares
    usual = model.variances / (model.variances - _SHIFT * model.noise)
    step = model.off_components(gradient / shares[:, None]) * np.append(usual, 1)

    # The more is missing, the less the start knows of μ. This did best from a tenth to 70% missing.
    least_margin = max(2.5 * (1 - shares.mean()) ** 2, 0.05)
    margins = np.maximum(1 - start.runner_variances[:, None] / model.variances, least_margin)
    extra = np.maximum(1 / margins - usual, 0) / (shares @ start.runners_up**2)[:, None]
    runners_up = model.off_components(start.runners_up)
    step[:, :-1] += runners_up @ (extra * (runners_up.T @ gradient[:, :-1]))
    return np.asarray(step * model.noise)


def _in_span(point: Point, gradient: Array) -> Array:
    """The shortest change of W that gives the wanted change of covariance."""
    model = point.model
    lengths, signal = np.sqrt(model.signal), model.signal + _DAMPING * model.noise
    pairs = gradient[:, :-1] * lengths
    reach = np.outer(model.variances, model.variances) / np.add.outer(signal, signal) ** 2
    return np.column_stack([(pairs + pairs.T) * lengths * reach, gradient[:, -1] * model.variances])
