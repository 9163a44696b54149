"""The share r of a new person's genome that fitted people carry too.

A new person's scores shrink by a factor ρ, because the components were not fitted to the chance
part of their genotypes. They were fitted to the part that the person shares with a fitted relative,
so the factor is r + (1 − r)ρ. A duplicate has r = 1, as has the child of two fitted parents. To
divide their scores by ρ would make them outliers.
"""

import numpy as np

from hebbpca._common.progress import Progress
from hebbpca._common.types import Array
from hebbpca._core import calls
from hebbpca.genotypes._dataset import Dataset
from hebbpca.genotypes._projection import Shared

# Every new person is compared with every fitted one, at as many variants as a few seconds allow.
# The fewest show relatives of the second degree, and the most those of the third.
_PRODUCTS = 4e10
_FEWEST_VARIANTS, _MOST_VARIANTS = 1024, 8192
_COMMON = 0.1  # a rarer allele, shared by chance, can outweigh all the other variants
_LEAST_RELATIONSHIP = 2**-3.5  # between the third degree and the fourth, as in KING
_STANDARD_ERRORS = 6  # which chance passes once in 10⁹ pairs
_PEOPLE_READ, _PEOPLE_COMPARED = 256, 32  # at once


def shares_with_fitted_people(
    dataset: Dataset, shared: Shared, fitted: Array, new: Array, n_threads: int, progress: Progress
) -> Array:
    """r for each of the `new` people. Both they and the `fitted` are indices in the dataset."""
    shares = np.zeros(len(new))
    common = np.flatnonzero(np.abs(shared.frequencies - 0.5) <= 0.5 - _COMMON)
    if min(len(fitted), len(new), len(common)) == 0:
        return shares
    wanted = np.clip(_PRODUCTS / (len(fitted) * len(new)), _FEWEST_VARIANTS, _MOST_VARIANTS)
    spread = np.linspace(0, len(common) - 1, min(len(common), int(wanted)), dtype=int)
    shared = shared.at(common[spread])

    def in_memory(people: Array) -> calls.Calls:
        genotypes = dataset.open(shared.variants, people)
        if isinstance(genotypes, calls.Dosages):
            return genotypes.as_calls(n_threads)
        return genotypes.in_memory(np.arange(len(shared.variants)), n_threads)

    done = 0
    progress.watch(lambda: done / len(new))
    Z_fitted, inverse = shared.operator(in_memory(fitted), n_threads), np.linalg.pinv(shared.V)
    for first in range(0, len(new), _PEOPLE_READ):
        people = new[first : first + _PEOPLE_READ]
        Z = np.empty((len(shared.variants), len(people)))
        shared.operator(in_memory(people), n_threads).project(np.eye(len(people)), Z)
        Z -= shared.V @ (inverse @ Z)  # a common ancestry is no relationship
        for part in np.array_split(Z, range(_PEOPLE_COMPARED, len(people), _PEOPLE_COMPARED), 1):
            found = _sum_of_relationships(Z_fitted.combine(part), (part**2).sum(axis=0))
            shares[done : done + len(found)] = found
            done += len(found)
    return shares


def _sum_of_relationships(products: Array, own_products: Array) -> Array:
    """Over those that are beyond chance. `products` has a row for each fitted person."""
    own_products = own_products.clip(1)  # about the number of the person's calls
    relationships = products / own_products
    # Linkage, and ancestry that the components miss, widen the spread that chance gives.
    sample = relationships[:: 1 + len(products) // 1000]
    error = np.maximum(np.median(np.abs(sample), axis=0) / 0.6745, own_products**-0.5)
    is_relative = relationships > np.maximum(_STANDARD_ERRORS * error, _LEAST_RELATIONSHIP)
    total: Array = relationships.sum(axis=0, where=is_relative).clip(max=1)
    return total
