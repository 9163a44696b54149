"""From the user's input, and choice of people and variants, to a dataset and indices into it."""

import os
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.types import Array
from hebbpca.genotypes._bed import BedFiles
from hebbpca.genotypes._dataset import Dataset
from hebbpca.genotypes._dosages import DosageArray


def open_dataset(X: Any) -> Dataset:
    if _is_file(X):
        return BedFiles([X])
    if isinstance(X, Iterator):  # such as Path.glob gives
        X = list(X)
    if isinstance(X, list | tuple):
        if not X:
            raise ValueError("X is empty: it lists no files, and no people.")
        if all(map(_is_file, X)):
            return BedFiles(list(X))
    return DosageArray(X)


def _is_file(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or is_a(X, "bed_reader", "open_bed")


def chosen_people(dataset: Dataset, choice: Any) -> Array:
    """In the order of the choice."""
    ids = dataset.people.ids
    chosen = _indices("people", choice, len(ids), ids)
    if (counts := np.bincount(chosen)).max() > 1:
        raise ValueError(f"people lists {ids[counts.argmax()]!r} (row {counts.argmax()}) twice.")
    return chosen


def chosen_variants(dataset: Dataset, choice: Any, n_autosomes: int | None) -> Array:
    """In the order of the dataset."""
    is_chosen = np.zeros(dataset.n_variants, bool)
    is_chosen[_indices("variants", choice, dataset.n_variants, dataset.variants.ids)] = True
    chosen = np.flatnonzero(is_chosen & dataset.usable_variants(n_autosomes))
    if len(chosen) == 0:
        raise ValueError(
            "No chosen variant lies on an autosome, at a position that is not negative. "
            "n_autosomes=None lets X, Y and MT count."
        )
    return chosen


def _indices(name: str, choice: Any, size: int, ids: Array | None) -> Array:
    if choice is None or isinstance(choice, slice):
        chosen = np.arange(size)[choice or slice(None)]
    elif isinstance(choice, Set):
        chosen = np.sort(_indices(name, list(choice), size, ids))
    elif (given := np.asarray(choice)).ndim != 1:
        raise ValueError(
            f"{name} must be a mask, a slice, or a list of indices or of IDs; got {choice!r}."
        )
    elif given.size == 0:
        chosen = np.arange(0)
    elif given.dtype.kind == "b":
        if len(given) != size:
            raise ValueError(f"The mask of {name} has {len(given)} entries, and X has {size}.")
        chosen = np.flatnonzero(given)
    elif given.dtype.kind in "iu":
        if (outside := (given < -size) | (given >= size)).any():
            raise ValueError(f"{name} has the index {given[outside][0]}, and X has {size} {name}.")
        chosen = given.astype(np.intp) % size
    else:
        chosen = _indices_of_ids(name, given.tolist(), ids)
    if len(chosen) == 0:
        raise ValueError(f"The choice of {name} is empty.")
    return chosen


def _indices_of_ids(name: str, wanted: list[Any], ids: Array | None) -> Array:
    places: dict[str, list[int]] = {}
    for index, known in enumerate([] if ids is None else ids):
        places.setdefault(known, []).append(index)
    if unknown := [one for one in wanted if one not in places]:
        raise ValueError(
            f"{len(unknown)} of the chosen {name} are not in X, such as {unknown[0]!r}."
        )
    if name == "people" and (shared := [one for one in wanted if len(places[one]) > 1]):
        raise ValueError(f"Several people have the ID {shared[0]!r}. Choose by index or by mask.")
    return np.array([index for one in wanted for index in places[one]])
