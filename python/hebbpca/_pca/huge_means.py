"""Without centring, a huge mean that columns share drowns every variance but the first.

The solvers look past a huge column (cpp/solvers/giants.cpp), and so past the largest mean alone.
"""

from dataclasses import replace

import numpy as np

from hebbpca import _core
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization

# Rounding is worth a warning past this share of the variance, which is the loosest default tol.
_MOST_BLUR = 1e-4


def has_huge_means(seen: Standardization) -> bool:
    """Whether the rounding of the means' part of ZᵀZ is a real share of the rest of it."""
    return 0 < _MOST_BLUR * seen.centred_trace < _blur(seen)


def admit_huge_means(report: Report, seen: Standardization) -> Report:
    """Make the report say how little is known of the values after the first."""
    blur = _blur(seen)
    least = blur / np.maximum(report.values[1:], blur)
    residuals = np.r_[report.residuals[:1], np.maximum(report.residuals[1:], least)]
    return replace(report, residuals=residuals, converged=False)


def _blur(seen: Standardization) -> float:
    squares = seen.weight * np.square(np.nan_to_num(seen.fill - seen.centre) * seen.gain)
    return _core.zero_level(squares.sum() - squares.max())
