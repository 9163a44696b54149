"""Which columns of new cells hold a fitted model's genes, and what to do about those they lack."""

import numpy as np

from hebbpca._common.axis import Axis
from hebbpca._common.types import Array
from hebbpca._common.warn import warn

_SHOWN = 5  # names in a message
# Least squares divides by the share of a component that the genes present hold.
_LEAST_SHARE_PRESENT = 1e-3
_MOST_COUNTS_UNMATCHED = 0.02  # of a cell's total. Scores move by about half of this share.


def matching_columns(chosen: Array, fitted: Axis, new: Axis) -> Array:
    """The new cells' column for each of a model's genes, or −1: by name, if both have names."""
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
    if 2 * np.count_nonzero(columns < 0) > len(columns):
        raise ValueError(
            f"{describe_lack(wanted, columns >= 0)}, which is too many to score the cells. Its "
            f"own are named like {new.names[:_SHOWN].tolist()}."
        )
    return columns


def describe_lack(names: Array, is_present: Array) -> str:
    lacking = names[~is_present].tolist()
    return f"X lacks {len(lacking)} of the {len(names)} genes in use, such as {lacking[:_SHOWN]}"


def least_squares_weights(components: Array, names: Array, is_present: Array) -> Array:
    """The rows W for which t = Wz makes ‖z − tV‖ least over the genes present, for components V."""
    V = components.astype(np.float64) * is_present
    held = V @ V.T
    shares, directions = np.linalg.eigh(held)
    lack, weakest = describe_lack(names, is_present), int(np.abs(directions[:, 0]).argmax())
    if shares[0] < _LEAST_SHARE_PRESENT:
        raise ValueError(
            f"{lack}, and the others cannot determine component {weakest}. Fit on the genes that "
            "both have (genes=), or with fewer components."
        )
    warn(
        f"{lack}. The cells are scored by least squares on the others, which hold at least "
        f"{held.diagonal().min():.1%} of each component."
    )
    return np.linalg.solve(held, V)


def warn_of_other_totals(
    fitted: Axis, old_totals: Array | None, new: Axis, new_totals: Array
) -> None:
    """A cell is normalized by its total over all the genes, so both sides should have the same.

    The totals are each gene's counts, in the fit and in the new cells. A model that was stored in
    format 2 has none, so its genes count alike.
    """
    if fitted.names is None or new.names is None:
        return
    lack = "X lacks genes that held {:.0%} of the fitted counts"
    if old_totals is None:
        lack, old_totals = "X lacks {:.0%} of the fitted genes", np.ones(fitted.size)
    for lead, own, amounts, others in [
        (lack, fitted.names, old_totals, new.names),
        (
            "Genes that the fit lacked hold {:.0%} of X's counts",
            new.names,
            new_totals,
            fitted.names,
        ),
    ]:
        known = set(others)
        unmatched = amounts[[name not in known for name in own]].sum() / (amounts.sum() or 1)
        if unmatched > _MOST_COUNTS_UNMATCHED:
            warn(
                f"{lead.format(unmatched)}. A cell is normalized by its total over all the genes, "
                "so these scores are not comparable with the fitted ones. Cut both to the genes "
                "that they share, and fit again."
            )
            return
