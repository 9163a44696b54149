"""What a choice of people or variants may be beyond an `Axis`'s: a list file, or pairs of IDs."""

import os
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import Any

import numpy as np

from hebbpca._common.axis import Axis
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.genotypes._dataset import Dataset
from hebbpca.genotypes._text import lines_of, read_table


def chosen_people(dataset: Dataset, choice: Any) -> Array:
    """In the order of the choice. A list file, as in plink2, leaves them in the dataset's order."""
    if isinstance(choice, str | os.PathLike):
        return _people_in_file(dataset, Path(choice))
    if isinstance(choice, Iterator):  # such as zip gives
        choice = list(choice)
    if (pairs := _as_pairs(choice)) is None:
        return dataset.rows.select(choice, keep_order=True)
    keep_order = not isinstance(choice, Set)
    return by_full_name(*dataset.people[:2]).select(full_names(pairs), keep_order=keep_order)


def chosen_variants(dataset: Dataset, choice: Any) -> Array:
    """In the order of the dataset."""
    if isinstance(choice, str | os.PathLike):
        path = Path(choice)
        listed = [name for _, fields in lines_of(path) for name in fields]
        choice = _those_present(listed, dataset.columns, path)
    return dataset.columns.select(choice, allow_shared_names=True)


def full_names(pairs: Iterable[Any]) -> list[str]:
    """A family and an ID together name a person, as in "F1 NA12878"."""
    return [f"{family} {person}" for family, person in pairs]


def by_full_name(families: Array, ids: Array) -> Axis:
    return Axis("people", len(ids), full_names(zip(families, ids, strict=True)))


def _as_pairs(choice: Any) -> list[Any] | None:
    if getattr(choice, "shape", ()):  # an array, a table, or pandas' MultiIndex
        choice = np.asarray(choice).tolist()
    if not isinstance(choice, Set | list | tuple) or not choice:
        return None
    are_pairs = all(isinstance(one, tuple | list | np.ndarray) and len(one) == 2 for one in choice)
    return list(choice) if are_pairs else None


def _people_in_file(dataset: Dataset, path: Path) -> Array:
    columns, _ = read_table(
        path,
        header_starts=("FID", "IID"),
        names_without_header=lambda n_fields: ["IID"] if n_fields == 1 else ["FID", "IID"],
        required=["IID"],
        optional=["FID"],
    )
    if "FID" in columns:
        people = by_full_name(*dataset.people[:2])
        listed = full_names(zip(columns["FID"], columns["IID"], strict=True))
    else:
        people, listed = dataset.rows, columns["IID"].tolist()
    if listed[0] in ("FID IID", "IID"):  # a header as R and pandas write it
        del listed[0]
    return people.select(_those_present(listed, people, path))


def _those_present(listed: list[str], axis: Axis, path: Path) -> list[str]:
    """plink2 passes over the names that a dataset lacks, so one list serves many datasets."""
    if not listed:
        raise ValueError(f"{path} is empty.")
    if axis.names is None:
        return listed  # for the axis to refuse
    known = set(axis.names)
    if absent := [name for name in listed if name not in known]:
        fault = (
            f"{len(absent)} of the {len(listed)} {axis.what} in {path} are not in X, such as "
            f"{absent[0]!r}. Its own are named like {axis.names[0]!r}."
        )
        if len(absent) == len(listed):
            raise ValueError(fault)
        warn(f"{fault} The others are used.")
    return [name for name in listed if name in known]
