"""Which of a dataset's people a model was fitted to."""

import numpy as np

from hebbpca._common.axis import Axis
from hebbpca._common.types import Array
from hebbpca.genotypes._choices import full_names
from hebbpca.genotypes._dataset import People
from hebbpca.genotypes._matching import only_number_the_rows
from hebbpca.genotypes._projection import Projection
from hebbpca.genotypes._warn import warn


def fitted_rows(families: Array, ids: Array, people: People) -> Array:
    """Each person's row among the fitted people, who have these names, or −1."""
    if (families == "0").all() or (people.families == "0").all():  # one side names no families
        fitted, given = ids.tolist(), people.ids.tolist()
    else:
        fitted = full_names(zip(families, ids, strict=True))
        given = full_names(zip(people.families, people.ids, strict=True))
    rows = Axis("people", len(fitted), fitted).find(given)
    if (counts := np.bincount(rows + 1)[1:]).max(initial=0) > 1:
        raise ValueError(
            f"Several people in X are called {fitted[counts.argmax()]!r}, as a fitted person is. "
            "Make the IDs unique."
        )
    return rows


def confirmed(rows: Array, own_scores: Array, projection: Projection, people: People) -> Array:
    """`rows`, unless the genotypes show that IDs which only number the rows name other people.

    In the units of z, projecting a share c of a fitted person's calls gives back their own score
    with an error of variance 1/c − 1. For someone else it is at least 1/c + 1.
    """
    is_fitted = rows >= 0
    if not is_fitted.any():
        return rows
    errors = [
        ((scores[is_fitted] - own_scores[rows[is_fitted]]) ** 2).mean(axis=1)
        for scores in (projection.mean_scores, projection.scores)
    ]
    if (np.minimum(*errors) * projection.coverage[is_fitted]).mean() < 1:
        return rows
    fault = (
        f"{is_fitted.sum()} people in X have the IDs of fitted people, such as "
        f"{people.ids[is_fitted][0]!r}, but their genotypes in X do not give those people's scores."
    )
    if only_number_the_rows(people.ids):
        warn(f"{fault} The IDs only number the rows, so everyone is written as a new person.")
        return np.full_like(rows, -1)
    warn(f"{fault} They are given the fitted values. If they are other people, rename them.")
    return rows
