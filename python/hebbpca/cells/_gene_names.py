"""Which columns of new cells hold a fitted model's genes."""

import warnings

import numpy as np

from hebbpca._common.axis import Axis
from hebbpca._common.types import Array

_SHOWN = 5  # names in a message


def matching_columns(chosen: Array, fitted: Axis, new: Axis, *, normalizes: bool) -> Array:
    """The new cells' column for each of a model's genes: by name, if both have names."""
    if fitted.names is None or new.names is None:
        if new.size != fitted.size:
            raise ValueError(
                f"X has {new.size} features, but CountPCA is expecting {fitted.size} features as "
                "input. Genes are matched by name only if the model's and X's both have names."
            )
        return np.flatnonzero(chosen)
    if np.array_equal(new.names, fitted.names):
        return np.flatnonzero(chosen)

    wanted = fitted.names[chosen]
    fitted.find(wanted)  # refuses a name that several of the fitted genes share
    columns = new.find(wanted)
    if (lacking := wanted[columns < 0]).size:
        raise ValueError(
            f"X lacks {len(lacking)} of the {len(wanted)} genes, such as "
            f"{lacking[:_SHOWN].tolist()}. Its own are named like {new.names[:_SHOWN].tolist()}."
        )
    if normalizes and 2 * new.size < fitted.size:
        warnings.warn(
            f"X has {new.size} genes, and the model was fitted on {fitted.size}. A cell is "
            "normalized by its total over all the genes, so these scores may not be comparable. "
            "Pass the cells with all of their genes.",
            UserWarning,
            stacklevel=2,
        )
    return columns
