"""A matrix whose columns lie apart in memory, as a dataframe's do."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from hebbpca._common.types import Array


@dataclass(frozen=True)
class Columns:
    """Groups of columns side by side. A group is a list of 2-D chunks, one below another."""

    groups: list[list[Array]]
    dtype: np.dtype[Any]  # of the array that they would make

    @cached_property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.groups[0])), sum(group[0].shape[1] for group in self.groups)

    @cached_property
    def _first_rows(self) -> list[list[int]]:
        return [list(accumulate(map(len, group[:-1]), initial=0)) for group in self.groups]

    def rows(self, start: int, stop: int) -> "Columns":
        groups = []
        for group, first_rows in zip(self.groups, self._first_rows, strict=True):
            first = bisect_right(first_rows, start) - 1
            end = max(bisect_right(first_rows, stop - 1), first + 1)
            groups.append(
                [
                    group[i][max(start - first_rows[i], 0) : stop - first_rows[i]]
                    for i in range(first, end)
                ]
            )
        return Columns(groups, self.dtype)

    def to_array(self) -> Array:
        """A copy, in the order that is quickest to fill."""
        is_one_by_one = len(self.groups) == self.shape[1]
        array, column = np.empty(self.shape, self.dtype, "F" if is_one_by_one else "C"), 0
        for group in self.groups:
            width = group[0].shape[1]
            np.concatenate(group, out=array[:, column : column + width])
            column += width
        return array
