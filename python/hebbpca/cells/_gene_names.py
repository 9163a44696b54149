"""Which stored columns hold the genes that a user, or a fitted model, asks for."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hebbpca._common.types import Array
from hebbpca.cells._opening import Opened

_SHOWN = 5  # names in a message


def mask_of(genes: Any, opened: Opened) -> Array:
    """From None for all the genes, a mask, column numbers or names."""
    n_genes = opened.counts.n_genes
    if genes is None:
        return np.ones(n_genes, bool)
    given = np.asarray(sorted(genes) if isinstance(genes, set | frozenset) else genes)
    if given.dtype.kind == "O":  # pandas holds names so, and its nullable booleans
        given = np.array(given.tolist())
    if given.ndim != 1 or not given.size or given.dtype.kind not in "biuUT":
        raise ValueError(
            "genes must be a boolean mask, or a list of names or of column numbers; "
            f"got {genes if given.ndim == 0 else given!r}."
        )
    mask = np.zeros(n_genes, bool)
    if given.dtype.kind == "b":
        _check_mask(given, genes, opened)
        mask[given] = True
    elif given.dtype.kind in "iu":
        _check_numbers(given, n_genes)
        mask[given] = True
    elif opened.names is None:
        raise ValueError("genes holds names, but X's genes have none. Pass a mask, or an AnnData.")
    else:
        mask[_columns_named(given.tolist(), opened.names, "Leave them out of genes.")] = True
    return mask


def _check_mask(mask: Array, given: Any, opened: Opened) -> None:
    if len(mask) != opened.counts.n_genes:
        raise ValueError(f"The mask has {len(mask)} entries, for {opened.counts.n_genes} genes.")
    if not mask.any():
        raise ValueError("The mask chooses no genes.")
    is_labelled = hasattr(given, "iloc") and isinstance(given.index[0], str)
    if is_labelled and opened.names is not None and list(given.index) != list(opened.names):
        raise ValueError(
            "The mask is labelled with other genes than X's, or in another order. "
            "Pass the names: mask.index[mask]."
        )


def _check_numbers(numbers: Array, n_genes: int) -> None:
    if (outside := numbers[(numbers < 0) | (numbers >= n_genes)]).size:
        raise ValueError(f"genes holds the column {outside[0]}, outside 0 to {n_genes - 1}.")
    if len(np.unique(numbers)) < len(numbers):
        raise ValueError("genes repeats a column number. If it is a mask, make it boolean.")


def matching_columns(
    chosen: Array, fitted_names: Array | None, opened: Opened, *, normalizes: bool
) -> Array:
    """The new cells' column for each of a model's genes: by name, if both have names."""
    names, n_genes = opened.names, opened.counts.n_genes
    if fitted_names is None or names is None:
        if n_genes != len(chosen):
            raise ValueError(
                f"X has {n_genes} features, but CountPCA is expecting {len(chosen)} features as "
                "input. Genes are matched by name only if the model's and X's both have names."
            )
        return np.flatnonzero(chosen)
    if np.array_equal(names, fitted_names):
        return np.flatnonzero(chosen)

    wanted = fitted_names[chosen].tolist()
    _reject_repeats(wanted, fitted_names)
    remedy = "Fit on the genes that both have (genes=), or add those to X as empty columns."
    columns = _columns_named(wanted, names, remedy)
    if normalizes and 2 * n_genes < len(chosen):
        warnings.warn(
            f"X has {n_genes} genes, and the model was fitted on {len(chosen)}. A cell is "
            "normalized by its total over all the genes, so these scores may not be comparable. "
            "Pass the cells with all of their genes.",
            UserWarning,
            stacklevel=2,
        )
    return columns


def _columns_named(wanted: Sequence[str], names: Array, remedy: str) -> Array:
    column_of = {name: column for column, name in enumerate(names)}
    if missing := [name for name in wanted if name not in column_of]:
        raise ValueError(
            f"X lacks {len(missing)} of the {len(wanted)} genes, such as {missing[:_SHOWN]}. "
            f"Its own are named like {names[:_SHOWN].tolist()}. {remedy}"
        )
    _reject_repeats(wanted, names)
    return np.array([column_of[name] for name in wanted])


def _reject_repeats(wanted: Sequence[str], names: Array) -> None:
    times = Counter(names)
    if repeated := sorted({name for name in wanted if times[name] > 1}):
        raise ValueError(
            f"Genes cannot be matched by name, since several are called {repeated[:_SHOWN]}. "
            "Call var_names_make_unique() first."
        )
