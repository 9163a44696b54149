"""What is known of each cell, from `obs` or from the user's arrays: numbers and categories."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.types import Array
from hebbpca.cells._counts import Counts


class Column(NamedTuple):
    """A value for each cell, with none missing."""

    option: str  # the parameter that gave it
    name: str | None
    values: Array
    is_category: bool
    differs_from_obs: bool = False  # whether obs has other values under this name

    @property
    def title(self) -> str:
        """How a message calls it."""
        return self.option if self.name is None else f"{self.option}'s {self.name!r}"

    def levels(self) -> tuple[list[str], Array]:
        """The distinct values in their order, as text, and each cell's place among them."""
        items = self.values.tolist()
        distinct = sorted(set(items), key=lambda item: (isinstance(item, str), item))
        places = {item: place for place, item in enumerate(distinct)}
        return list(map(str, distinct)), np.fromiter(map(places.get, items), np.int32, len(items))


def columns_of(option: str, given: Any, counts: Counts) -> list[Column]:
    """`given` is one or more names in `obs`, or a table, or an array with a row for each cell."""
    if isinstance(given, str | Set):
        return columns_named(option, [given] if isinstance(given, str) else sorted(given), counts)
    if isinstance(given, Mapping):
        for values in given.values():
            _check_order(option, values, counts)
        return [_checked(option, name, values, counts) for name, values in given.items()]
    _check_order(option, given, counts)
    if hasattr(given, "columns"):
        names = getattr(given, "column_names", given.columns)
        return [_checked(option, name, given[name], counts) for name in names]
    values = np.array(given, object) if isinstance(given, list | tuple) else np.asanyarray(given)
    if values.ndim == 2:
        return [_checked(option, None, column, counts) for column in values.T]
    is_not_by_cell = values.ndim == 1 and len(values) != counts.n_cells
    if is_not_by_cell and all(isinstance(item, str) for item in values):
        return columns_named(option, values.tolist(), counts)
    column = values if isinstance(given, list | tuple) else given
    return [_checked(option, getattr(given, "name", None), column, counts)]


def columns_of_fitted_cells(given: Any, counts: Counts) -> list[Column]:
    """The covariates of a fit. One that is derived from a column of `obs`, such as its log, keeps
    that name, so it is marked as differing from it."""
    columns = [] if given is None else columns_of("regress_out", given, counts)
    if not columns or counts.annotations.read_obs is None:
        return columns
    obs = counts.annotations.read_obs()
    return [
        column._replace(differs_from_obs=not np.array_equal(obs[column.name], column.values))
        if column.name in obs.columns
        else column
        for column in columns
    ]


def columns_named(option: str, names: list[str], counts: Counts) -> list[Column]:
    if not names:
        return []
    if counts.annotations.read_obs is None:
        raise ValueError(
            f"{option} names {names}, but X has no obs. Pass an AnnData or its file, or give "
            f"{option} the values themselves."
        )
    obs = counts.annotations.read_obs()
    if absent := [name for name in names if name not in obs.columns]:
        raise ValueError(f"{option} names {absent}, but obs has only {list(obs.columns)}.")
    return [_checked(option, name, obs[name], counts) for name in names]


def columns_of_new_cells(names: list[str | None], given: Any, counts: Counts) -> list[Column]:
    """The covariates that a fit knew by these names, or by their places where those are None."""
    known = [name for name in names if name is not None]
    if given is None:
        if len(known) < len(names):
            raise ValueError(
                "The fit's covariates have no names to find in obs. Pass those of these cells: "
                "transform(X, regress_out=...)."
            )
        return columns_named("regress_out", known, counts)
    if not names:
        raise ValueError("regress_out is given, but the model was fitted without covariates.")
    if len(known) == len(names) and hasattr(given, "iloc") and hasattr(given, "columns"):
        given = given[
            [name for name in given.columns if name in known or not isinstance(name, str)]
        ]
    columns = columns_of("regress_out", given, counts)
    by_name = {column.name: column for column in columns}
    if len(known) == len(names) and None not in by_name:
        if absent := [name for name in known if name not in by_name]:
            raise ValueError(f"regress_out lacks the fit's covariates {absent}.")
        return [by_name[name] for name in known]
    if len(columns) != len(names):
        raise ValueError(f"regress_out has {len(columns)} covariates; the fit had {len(names)}.")
    return columns


def _check_order(option: str, given: Any, counts: Counts) -> None:
    """A pandas index of text must be the cells' names. One of numbers only counts the rows."""
    read_obs = counts.annotations.read_obs
    if read_obs is None or not hasattr(given, "iloc") or len(given) != counts.n_cells:
        return
    if given.index.inferred_type == "string" and not np.array_equal(given.index, read_obs().index):
        raise ValueError(
            f"{option} is labelled with other cells than X's, or in another order. Put it in X's "
            "order with .loc[adata.obs_names]."
        )


def _checked(option: str, name: Any, given: Any, counts: Counts) -> Column:
    values = np.asarray(given)
    is_category = str(getattr(given, "dtype", "")) == "category" or values.dtype.kind in "UST"
    column = Column(option, name if isinstance(name, str) and name else None, values, is_category)
    if values.shape != (counts.n_cells,):
        raise ValueError(
            f"{column.title} must have a value for each of the {counts.n_cells} cells; its shape "
            f"is {values.shape}."
        )
    if values.dtype.kind not in "biufUSTO":
        raise ValueError(f"{column.title} must hold numbers or categories, not {values.dtype}.")

    is_arrow_dictionary = str(getattr(given, "type", "")).startswith("dictionary")
    if is_arrow_dictionary and option == "regress_out" and values.dtype.kind in "iuf":
        raise ValueError(
            f"{column.title} is an Arrow dictionary of numbers, which could be categories or "
            "amounts. Cast it to text or to numbers, or pass .to_pandas() for categories."
        )

    is_missing = np.ma.getmaskarray(given) if np.ma.isMA(given) else np.zeros(len(values), bool)
    if values.dtype.kind == "O":
        types = set(map(type, values))
        if types == {str}:
            return column._replace(is_category=True)
        is_number = np.array([isinstance(item, Real | np.bool_) for item in values])
        is_text = np.array([isinstance(item, str) for item in values])
        is_missing = is_missing | ~(is_number | is_text)
        is_missing[is_number] |= ~np.isfinite(values[is_number].astype(float))
        column = column._replace(is_category=is_category or bool(is_text.any()))
    elif values.dtype.kind == "f":
        is_missing = is_missing | ~np.isfinite(values)
    if is_missing.any():
        cell = int(is_missing.argmax())
        raise ValueError(
            f"{column.title} is missing, or no finite number or text, for {is_missing.sum()} of "
            f"the cells, such as cell {cell}. Fill it in, or leave those cells out."
        )
    return column
