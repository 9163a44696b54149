"""Which of a dataset's people a model was fitted to."""

import numpy as np
from scipy.special import chdtri

from hebbpca._common.axis import Axis
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca.genotypes._choices import full_names
from hebbpca.genotypes._dataset import People
from hebbpca.genotypes._matching import only_number_the_rows
from hebbpca.genotypes._projection import Projection

_FALSE_ALARM = 1e-6  # the chance that any fitted person is taken for someone else
_MARGIN = 2  # on the χ² bound, since linked variants make the errors larger than it assumes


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
    coverage = projection.coverage[is_fitted]
    scaled_errors = np.minimum(*errors) * coverage
    is_other = is_fitted.copy()
    if scaled_errors.mean() < 1:  # most are the same people, but a few samples may be swapped
        k = own_scores.shape[1]
        by_chance = (1 - coverage) * chdtri(k, _FALSE_ALARM / len(coverage)) / k
        is_other[is_fitted] = scaled_errors > _MARGIN * (1 + by_chance)
    if not is_other.any():
        return rows
    examples = ", ".join(map(repr, people.ids[is_other][:5].tolist()))
    fault = (
        f"{is_other.sum()} people in X have the IDs of fitted people, such as "
        f"{examples}, but their genotypes in X do not give those people's scores."
    )
    if only_number_the_rows(people.ids):
        warn(f"{fault} The IDs only number the rows, so each is written as a new person.")
        return np.where(is_other, -1, rows)
    warn(f"{fault} They are given the fitted values. If they are other people, rename them.")
    return rows
