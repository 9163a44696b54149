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


@stored_as("RuleHistory")
class RuleHistory(History):
    """The history of a rule's training. It unpacks as the four arrays of a `History`.

    Attributes
    ----------
    weights : ndarray of shape (n_kept, n_inputs, k)
        W at the start, at the end, and at up to a few hundred steps between.
    weight_iterations : ndarray of shape (n_kept,)
        The steps done at each of those.
    sample : ndarray of shape (n_rows, 2), or None
        If there are two inputs, some rows of X, which `plot.weights` draws under the paths.
    """

    weights: Array
    weight_iterations: Array
    sample: Array | None = None
