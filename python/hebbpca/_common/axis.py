"""The rows or the columns of a matrix: how many, their names, and a user's choice among them."""

from collections.abc import Iterable, Set
from functools import cached_property
from typing import Any, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn

_SHOWN = 3  # names in a message


class Axis:
    """`what` is a plural for messages, such as "genes". `names` holds str, or is None."""

    _has_own_names = True

    def __init__(self, what: str, size: int, names: Iterable[Any] | None = None) -> None:
        self.what, self.size = what, size
        self.names: Array | None = None
        if names is not None:
            self.names = np.fromiter(map(str, names), object)
            if len(self.names) != size:
                raise ValueError(
                    f"X has values for {size} {what}, but names for {len(self.names)}. They do "
                    "not belong together, or only one of them was cut to a subset."
                )

    @classmethod
    def numbered(cls, what: str, size: int) -> Self:
        """An axis that has no names of its own, and so takes "1", "2", and so on."""
        axis = cls(what, size, range(1, size + 1))
        axis._has_own_names = False
        return axis

    def select(
        self,
        choice: Any,
        *,
        keep_order: bool = False,
        allow_shared_names: bool = False,
        allow_negative: bool = True,
    ) -> Array:
        """The positions of a choice: None for all, a slice, a mask, or some positions or names.

        They are sorted and distinct, unless `keep_order`; then a repeat is refused. A name that
        several share is refused too, unless `allow_shared_names` lets it choose them all. A
        negative position counts from the end, if it is allowed: pandas gives −1 for an absent name.
        """
        if choice is None or isinstance(choice, slice):
            chosen = np.arange(self.size)[choice or slice(None)]
        else:
            chosen = self._listed(choice, allow_shared_names)
            if not allow_negative and (chosen < 0).any():
                raise ValueError(
                    f"The choice of {self.what} holds the position {chosen.min()}, outside 0 to "
                    f"{self.size - 1}."
                )
            chosen = chosen % max(self.size, 1)
        if len(chosen) == 0:
            raise ValueError(f"The choice of {self.what} is empty: it holds no {self.what}.")
        counts = np.bincount(chosen)
        if not keep_order or isinstance(choice, Set):
            return np.flatnonzero(counts)
        if counts[repeated := int(counts.argmax())] > 1:
            name = "" if self.names is None else f"{self.names[repeated]!r} "
            raise ValueError(f"The choice of {self.what} lists {name}(position {repeated}) twice.")
        return chosen

    def find(self, names: Iterable[str]) -> Array:
        """The position of each name, or −1 where there is none. A shared name is refused."""
        found = [self._positions.get(name, [-1]) for name in names]
        if shared := [places[0] for places in found if len(places) > 1]:
            assert self.names is not None
            raise ValueError(
                f"These {self.what} cannot be found by name, since several are called "
                f"{self.names[shared[:_SHOWN]].tolist()}. Make the names unique, or use a mask."
            )
        return np.array([places[0] for places in found], np.intp)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(() if self.names is None else self.names):
            positions.setdefault(name, []).append(position)
        return positions

    def _listed(self, choice: Any, allow_shared_names: bool) -> Array:
        is_python = isinstance(choice, Set | list | tuple)
        given = np.array(list(choice), object) if is_python else np.asarray(choice)
        if given.ndim == 1 and not np.ma.is_masked(choice):
            if given.size == 0:
                return np.arange(0)
            if given.dtype.kind in "OUT":  # pandas holds names so, and its nullable types
                items = given.tolist()
                if all(isinstance(item, str) for item in items):
                    return self._named(items, allow_shared_names)
                given = np.array(items)
            if given.dtype.kind == "b" and given.ndim == 1:
                return self._masked(given, choice)
            if given.dtype.kind in "iu" and given.ndim == 1:
                return self._numbered(given, choice)
        raise ValueError(
            f"{self.what} must be a mask of True and False, a slice, or a list of integer "
            f"positions or of names; got {given if given.ndim else choice!r}."
        )

    def _named(self, wanted: list[str], allow_shared_names: bool) -> Array:
        if self.names is None:
            raise ValueError(f"The choice holds names, but X's {self.what} have none. Pass a mask.")
        if absent := [name for name in wanted if name not in self._positions]:
            raise ValueError(
                f"{len(absent)} of the {len(wanted)} chosen {self.what} are not in X, such as "
                f"{absent[:_SHOWN]}. Its own are named like {self.names[:_SHOWN].tolist()}."
            )
        if allow_shared_names:
            return np.array([place for name in wanted for place in self._positions[name]])
        return self.find(wanted)

    def _masked(self, mask: Array, choice: Any) -> Array:
        if len(mask) != self.size:
            raise ValueError(
                f"The mask of {self.what} has {len(mask)} entries, and X has {self.size}."
            )
        if hasattr(choice, "iloc") and not self._agrees_with(choice.index.get_level_values(-1)):
            raise ValueError(
                f"The mask is labelled with other {self.what} than X's, or in another order. Pass "
                "the names as text, or mask.to_numpy() if the mask is in X's order."
            )
        return np.flatnonzero(mask)

    def _agrees_with(self, index: Any) -> bool:
        """Whether a mask with this pandas index can be read by position."""
        if self.names is None or not self._has_own_names:
            return True
        labels = list(map(str, index))
        if labels == self.names.tolist() or labels == list(map(str, range(self.size))):
            return True
        # Rising numbers are the row numbers of a filtered table, unless they are X's own names.
        are_row_numbers = index.dtype.kind in "iu" and index.is_monotonic_increasing
        return bool(are_row_numbers and set(labels) != set(self._positions))

    def _numbered(self, numbers: Array, choice: Any) -> Array:
        if len(numbers) > 2 and numbers.min() >= 0 and numbers.max() <= 1:
            raise ValueError(
                f"The choice of {self.what} holds only 0 and 1. If it is a mask, make it boolean."
            )
        if (outside := numbers[(numbers < -self.size) | (numbers >= self.size)]).size:
            raise ValueError(
                f"The choice holds the position {outside[0]}, and X has {self.size} {self.what}. "
                "If these numbers are names, pass them as text."
            )
        if not isinstance(choice, range) and self._may_be_names(numbers):
            message = (
                f"The chosen numbers could be the positions of {self.what}, or the names of "
                f"other {self.what}. Pass names as text, and positions as a mask."
            )
            # A list or an array is documented to hold positions. A table's column seldom does.
            if not isinstance(choice, np.ndarray | Set | list | tuple):
                raise ValueError(message)
            warn(f"{message} They are taken as positions.")
        return numbers.astype(np.intp)

    def _may_be_names(self, numbers: Array) -> bool:
        if self.names is None or not self._has_own_names:
            return False
        as_text = list(map(str, numbers.tolist()))
        is_name = np.array([text in self._positions for text in as_text])
        # A list of names may hold a few that X lacks, but hardly 0 or a negative number.
        is_plausible = is_name.mean() > 0.5 and (numbers[~is_name] > 0).all()
        return bool(is_plausible and set(as_text) != set(self.names[numbers]))
