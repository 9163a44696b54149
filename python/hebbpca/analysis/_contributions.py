"""Which columns raise a row's distance: reconstruction-based contributions."""

from typing import Any

import numpy as np

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca.analysis._distances import varying_components
from hebbpca.analysis._fitted import score_variances, unwhitened
from hebbpca.analysis._reading import host_parts, standardized_tiles


def contributions(model: Any, t2_unit: float, q_unit: float, X: Any) -> Array:
    """For the distance T²/t2_unit + Q/q_unit, where a unit of 0 leaves its term out.

    That distance is zᵀMz for the standardized row z. The best change to column j alone lowers it by
    (Mz)ⱼ² / Mⱼⱼ. For T², M = VΛ⁻¹Vᵀ; for Q, M is the projection off the components.
    """
    V, variances = varying_components(model), score_variances(model)
    varies = variances > 0
    gradients = V / variances[varies] / (t2_unit or np.inf)  # of T², with respect to the scores
    t2_diagonal = (gradients * V).sum(axis=1)
    scoring, results, n_bytes = unwhitened(model)._scoring(), [np.empty((0, len(V)))], 0
    for part in host_parts(model, X):
        n_bytes += 8 * part.n_rows * part.n_features
        require_memory(2.0 * n_bytes, "The contributions", "Pass only the rows that are flagged.")
        for tile, Z in standardized_tiles(model, part):
            residuals, freedom = _core.observed_residuals(Z, V)
            slopes = scoring(tile)[:, varies] @ gradients.T + residuals / (q_unit or np.inf)
            curvatures = t2_diagonal + freedom / (q_unit or np.inf)
            curvatures[np.isnan(Z) | (curvatures == 0)] = np.inf
            results.append(slopes / curvatures * slopes)
    return np.concatenate(results)
