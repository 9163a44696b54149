"""Each gene's least-squares fit on the cells' covariates and an intercept."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.standardization import ROUNDING
from hebbpca._rows import Batch
from hebbpca._rows.base import identity_frame
from hebbpca.cells._cell_columns import Column
from hebbpca.cells._low_rank_rows import LowRankRows

_MOST_CATEGORIES = 2000  # in all, since their Gram matrix is decomposed
# A combination of standardized covariates with less variance than this is collinear. Covariates
# that were rounded to float32 leave about 1e-14.
_COLLINEAR = 1e-10
_OFF_THE_RELATION = 1e-2  # which no fitted cell is, since √(_COLLINEAR × a million cells) is this
_LEAST_LEFT = 1e-8  # of the scatter. The residuals' scatter is a difference, and keeps 7 digits.


class Covariate(NamedTuple):
    """How one is coded: as an indicator for each of its levels, or as a standardized number."""

    name: str | None
    levels: list[str] | None
    centre: float = 0
    spread: float = 1
    differs_from_obs: bool = False

    @classmethod
    def of(cls, column: Column) -> Self:
        if column.is_category:
            return cls(column.name, column.levels()[0], differs_from_obs=column.differs_from_obs)
        values = column.values.astype(np.float64)
        size = float(np.abs(values).max()) or 1
        centre, spread = float(np.mean(values / size)), float(np.std(values / size))
        is_constant = spread <= ROUNDING.get(column.values.dtype, ROUNDING[FLOAT64])
        spread = size if is_constant else size * spread
        return cls(column.name, None, size * centre, spread, column.differs_from_obs)

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels)

    def coded(self, column: Column) -> tuple[Array, Array]:
        """Each cell's one entry: its place among this covariate's columns, and its value."""
        if self.levels is None:
            if column.is_category:
                raise ValueError(f"{column.title} holds categories, but held numbers in the fit.")
            values = (column.values.astype(np.float64) - self.centre) / self.spread
            return np.zeros(len(values), np.int32), values
        own_levels, codes = column.levels()
        places = {level: place for place, level in enumerate(self.levels)}
        if unseen := [level for level in own_levels if level not in places]:
            raise ValueError(
                f"{column.title} has the categories {unseen[:5]}, which the fit did not see, so "
                "their effect is unknown. Fit with those cells too, or without this covariate."
            )
        return np.array([places[level] for level in own_levels])[codes], np.ones(len(codes))


class Regression(NamedTuple):
    """What a fit keeps, for new cells. The arrays have a row for each column of the design."""

    covariates: list[Covariate]
    coefficients: Array  # with a column for each chosen gene
    relations: Array  # the combinations of the design's columns that were 0 in every fitted cell

    @classmethod
    def of(cls, covariates: list[Covariate], rows: LowRankRows) -> Self:
        """The design is the last columns of `rows.L`, and its coefficients there are 0."""
        slopes = slice(-1 - sum(covariate.width for covariate in covariates), -1)
        (l_mean, l_scatter), before = rows.of_l, rows.moments()
        cross = (rows.of_e[1].T + l_scatter @ rows.R)[slopes]
        values, vectors = np.linalg.eigh(l_scatter[slopes, slopes])
        kept = values > _COLLINEAR * rows.n_rows
        along = vectors[:, kept].T @ cross / np.sqrt(values[kept, None])
        if np.square(along).sum() > (1 - _LEAST_LEFT) * before.scatter.sum() > 0:
            raise ValueError(
                f"regress_out explains all but {_LEAST_LEFT:g} of the variance, or more, so what "
                "is left cannot be told from rounding. Use fewer covariates, or take logarithms."
            )
        B, relations = vectors[:, kept] @ (along / np.sqrt(values[kept, None])), vectors[:, ~kept]
        return cls(
            covariates,
            np.vstack([B, before.mean - l_mean[slopes] @ B]),
            np.vstack([relations, -l_mean[slopes] @ relations]),
        )

    def check_relations(self, design: Batch) -> None:
        """Collinear covariates have no effects of their own, so new cells must be collinear too."""
        if not self.relations.size:
            return
        n = len(self.relations)
        off = design.project(identity_frame(n), self.relations)
        cell = int(np.abs(off).max(axis=1).argmax())
        if np.abs(off[cell]).max() > _OFF_THE_RELATION:
            sizes = np.abs(self.relations @ off[cell])[:-1]
            owners = np.repeat(range(len(self.covariates)), [c.width for c in self.covariates])
            involved = np.unique(owners[sizes > 0.1 * sizes.max()]).tolist()
            raise ValueError(
                f"The covariates {[self.covariates[i].name or i for i in involved]} were constant "
                f"or collinear in the fit, and cell {cell} departs from that, so their effect on "
                "it is unknown. Fit with such cells too, or without those covariates."
            )


def covariates_of(columns: list[Column]) -> list[Covariate]:
    covariates = [Covariate.of(column) for column in columns]
    widths = [covariate.width for covariate in covariates]
    if sum(widths) > _MOST_CATEGORIES:
        raise ValueError(
            f"regress_out is limited to {_MOST_CATEGORIES} covariates and categories in all. It "
            f"has {sum(widths)}, and {columns[np.argmax(widths)].title} has {max(widths)}. If "
            "those are numbers held as text, convert them."
        )
    return covariates


def design_of(covariates: list[Covariate], columns: list[Column]) -> AnyArray:
    """The covariates' columns and then the intercept, as a CSR matrix with a row for each cell."""
    n_cells, n_entries = len(columns[0].values), len(columns) + 1
    places, values = np.empty((n_cells, n_entries), np.int32), np.ones((n_cells, n_entries))
    first = 0
    for i, (covariate, column) in enumerate(zip(covariates, columns, strict=True)):
        own_places, values[:, i] = covariate.coded(column)
        places[:, i] = first + own_places
        first += covariate.width
    places[:, -1] = first
    starts = np.arange(n_cells + 1) * n_entries
    return scipy.sparse.csr_array((values.ravel(), places.ravel(), starts), (n_cells, first + 1))
