"""People's scores on fitted components, from one read of their genotypes."""

from typing import NamedTuple

import numpy as np

from hebbpca._common.memory import memory_limit
from hebbpca._common.progress import Progress
from hebbpca._common.types import Array
from hebbpca._core import LocalOperator, calls
from hebbpca.genotypes import _statistics
from hebbpca.genotypes._dataset import Dataset
from hebbpca.genotypes._frequency_checks import on_doubtful_strand
from hebbpca.genotypes._reading import Reading

# A chunk of variants stays in the last cache, while it is counted, multiplied and searched. With
# many people it is larger, so that adding up the chunks' scores costs little beside making them.
CHUNK_BYTES = 16e6
CHUNK_BYTES_PER_PERSON = 256


class Shared(NamedTuple):
    """The variants that a model shares with a dataset. Each array has a row for each."""

    variants: Array  # the indices in the dataset
    V: Array  # the model's weights
    frequencies: Array  # the model's
    is_swapped: Array  # the core's genotypes count the model's other allele

    def at(self, indices: Array | slice) -> "Shared":
        return Shared(*(column[indices] for column in self))

    def operator(self, genotypes: calls.Genotypes, n_threads: int) -> LocalOperator:
        """The model's z for these variants' genotypes."""
        # Counting the other allele makes g into 2 − g, f into 1 − f, and z into −z.
        centres = 2 * np.where(self.is_swapped, 1 - self.frequencies, self.frequencies)
        gains = np.where(self.is_swapped, -1, 1) * _statistics.gains(self.frequencies)
        return genotypes.operator(centres, gains, n_threads)


class Projection(NamedTuple):
    """Scores are in the units of z. Both kinds are least squares on the shared variants."""

    mean_scores: Array  # with z = 0 for a missing call
    scores: Array  # on each person's own calls
    coverage: Array  # about the share of the model's calls that each person has
    shared: Shared  # the variants that were used
    frequencies: Array  # theirs among these people, or NaN for a variant with no calls


class Projector:
    """Without `own_calls`, both kinds of scores take a missing call for the mean."""

    def __init__(
        self, dataset: Dataset, n_threads: int, progress: Progress, *, own_calls: bool
    ) -> None:
        self._dataset, self._n_threads, self._own_calls = dataset, n_threads, own_calls
        self._passes = 0.0
        progress.watch(lambda: self._passes)

    def project(self, shared: Shared, people: Array) -> Projection:
        projection = self._project(shared, people)
        is_doubtful = on_doubtful_strand(
            self._dataset.variants.at(shared.variants), shared.frequencies, projection.frequencies
        )
        return self._project(shared.at(~is_doubtful), people) if is_doubtful.any() else projection

    def _project(self, shared: Shared, people: Array) -> Projection:
        # Each person has a k × k matrix. Where those cannot all be held, groups take a read each.
        k = shared.V.shape[1]
        n_bytes = self._own_calls * len(people) * 4 * k * (k + 1)
        groups = np.array_split(people, min(len(people), 1 + int(n_bytes / (memory_limit() / 4))))
        counts, copies = np.zeros((2, len(shared.variants)))
        results = [self._project_group(shared, group, counts, copies) for group in groups]
        mean_scores, scores, coverage = map(np.concatenate, zip(*results, strict=True))
        with np.errstate(invalid="ignore"):
            counted = copies / (2 * counts)
        frequencies = np.where(shared.is_swapped, 1 - counted, counted)
        return Projection(mean_scores, scores, coverage, shared, frequencies)

    def _project_group(
        self, shared: Shared, people: Array, counts: Array, copies: Array
    ) -> tuple[Array, Array, Array]:
        """Also adds these people's calls, and their copies of the allele, to each variant's."""
        k, n_threads = shared.V.shape[1], self._n_threads
        products = np.zeros((len(people), k))  # ZᵀV
        lost = None  # each person's Σ vvᵀ over their missing calls
        for chunk in self._chunks(shared.variants, people):
            part = shared.at(chunk)
            reading = Reading(self._dataset, part.variants, people, n_threads)
            reading.count(np.ones(len(people), bool), always_copy=True)
            reading.pack()
            genotypes, sums = reading.genotypes, reading.sums
            counts[chunk] += sums["count"]
            copies[chunk] += sums["sum"]
            products += part.operator(genotypes, n_threads).combine(part.V)
            if self._own_calls and sums["count"].min() < len(people):
                lost = np.zeros((len(people), k * (k + 1) // 2)) if lost is None else lost
                if isinstance(genotypes, calls.Dosages):
                    genotypes = genotypes.as_calls(n_threads)  # only to find the missing ones
                genotypes.add_missing(part.V, lost, n_threads)
            self._passes += len(part.variants) / len(shared.variants)

        gram = shared.V.T @ shared.V
        mean_scores = products @ np.linalg.pinv(gram, hermitian=True)
        if lost is None:
            return mean_scores, mean_scores, np.full(len(people), gram.diagonal().min())
        coverage = calls.solve_for_each_person(gram, lost, products, n_threads)
        return mean_scores, products, coverage

    def _chunks(self, variants: Array, people: Array) -> list[slice]:
        whole = self._dataset.open(variants, people)
        element_bytes = whole.element_bytes if whole.bytes_from_files else 0.25  # once packed
        bytes_per_person = max(CHUNK_BYTES / len(people), CHUNK_BYTES_PER_PERSON)
        size = int(bytes_per_person / element_bytes)
        return [slice(first, first + size) for first in range(0, len(variants), size)]
