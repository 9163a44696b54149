"""The course of a fit."""

from typing import NamedTuple

from hebbpca._common.stored_names import stored_as
from hebbpca._common.types import Array


@stored_as("History")
class History(NamedTuple):
    """What was known after each recorded iteration.

    Attributes
    ----------
    iterations, passes : ndarray of shape (n_records,)
        The iterations done and the reads of the data made so far.
    eigenvalues, residuals : ndarray of shape (n_records, n_components)
        The estimates λ and ‖Cv − λv‖/λ. NaN marks a component that had no estimate yet.
    """

    iterations: Array
    passes: Array
    eigenvalues: Array
    residuals: Array
