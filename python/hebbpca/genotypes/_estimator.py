"""plink2's PCA. Z is variants × people, as a .bed is, so the solvers' vectors are over people."""

import os
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from hebbpca import _core
from hebbpca._common.memory import memory_limit
from hebbpca._common.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_real,
    draw_seed,
)
from hebbpca._common.progress import Progress
from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._pca.options import Options
from hebbpca._pca.solving import Known, solve
from hebbpca._storage import stored_as
from hebbpca._storage.model import Model
from hebbpca.genotypes import _statistics
from hebbpca.genotypes._dataset import Dataset, Reads, Variants
from hebbpca.genotypes._matching import Matches, match_by_id, match_by_place
from hebbpca.genotypes._opening import chosen_people, chosen_variants, open_dataset
from hebbpca.genotypes._output import write_plink_files


@stored_as("genotypes.GenotypePCA")
class GenotypePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    """The principal components of genotypes, as `plink2 --pca meanimpute` defines them.

    With f the frequency of a variant's counted allele, a person with g copies of it has
    z = (g − 2f)/√(2f(1 − f)). A missing call, or a variant that does not vary, has z = 0.
    The result is the leading eigenpairs of the people × people matrix ZZᵀ/M, for M variants.

    Parameters
    ----------
    n_components : int
    founders_only : bool
        Whether frequencies come only from the people whose parents the .fam does not name.
        False is plink2's `--nonfounders`.
    n_autosomes : int or None
        The species' number of autosomes, as for plink2's `--chr-set`. Variants on X, Y and MT,
        whose numbers follow, are left out. None keeps every chromosome.
    solver : {"auto", "lanczos", "exact"}
    tol : float
        The residual to reach.
    max_iter : int
        The most passes that Lanczos may make.
    n_threads, random_state
        As in `HebbianPCA`.
    verbose : bool or None
        Whether to show a progress bar. None shows one in a terminal or a notebook, after 2 s.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
    eigenvectors_ : ndarray of shape (n_people, n_components)
        Those of plink2, but for their signs. Each column has length 1.
    explained_variance_ratio_ : ndarray of shape (n_components,)
    components_ : ndarray of shape (n_components, n_variants_used)
        The weight of each variant's z. Each row has length 1.
    shrinkage_ : ndarray of shape (n_components,)
        The estimated spread of new people's scores, over that of the fitted people's.
    family_ids_, person_ids_ : ndarray of str
        For each row of `eigenvectors_`. An array's rows are numbered from 1.
    variants_, allele_frequencies_ : ndarray of shape (n_variants_used,)
        Each used variant's index in the input, and its f.
    variant_ids_, counted_alleles_, other_alleles_ : ndarray of str, or None if the input has none
    n_components_, n_samples_, n_features_in_ : int
        The last counts all the input's variants, used or not.
    residuals_, converged_, solver_, n_iter_
        As in `HebbianPCA`.
    n_passes_ : int
        The reads of the input.

    Examples
    --------
    >>> dosages = [[0, 0, 1], [0, 1, 0], [2, 2, float("nan")], [2, 1, 2]]
    >>> pca = GenotypePCA(1).fit(dosages)
    >>> pca.eigenvalues_.round(3)
    array([4.])
    """

    __metadata_request__transform: ClassVar = {"people": UNUSED, "correct_shrinkage": UNUSED}

    def __init__(
        self,
        n_components: int = 10,
        *,
        founders_only: bool = True,
        n_autosomes: int | None = 22,
        solver: str = "auto",
        tol: float = 1e-5,
        max_iter: int = 2000,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.founders_only = founders_only
        self.n_autosomes = n_autosomes
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, people: Any = None, variants: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : a .bed file, a list of them, or dosages of shape (n_people, n_variants)
            A file is a path, a PLINK prefix or a `bed_reader.open_bed`. Several must hold the same
            people. Dosages lie between 0 and 2, with NaN or −127 where they are missing.
        y : ignored
        people, variants : a mask, a slice, or a list of indices or of IDs, optional
            Those to use, as with plink2's `--keep` and `--extract`. People keep the order given.
        """
        options, n_threads = self._options(), thread_count(self.n_threads)
        founders_only = check_flag("founders_only", self.founders_only)
        if self.n_autosomes is not None:
            check_integer("n_autosomes", self.n_autosomes, 1)

        dataset = open_dataset(X)
        people = chosen_people(dataset, people)
        variants = chosen_variants(dataset, variants, self.n_autosomes)
        if options.count > min(len(people), len(variants)):
            raise ValueError(
                f"n_components={options.count} is more than the {len(people)} people or the "
                f"{len(variants)} variants in use."
            )
        is_founder = dataset.people.is_founder[people]
        sample = _statistics.frequency_sample(is_founder, founders_only=founders_only)

        with Progress("PCA", verbose=self.verbose) as progress:
            reads = Reads(progress)
            genotypes = dataset.read(variants, people, n_threads, reads)
            sums = genotypes.sums(sample, n_threads)
            frequencies = _statistics.allele_frequencies(sums)
            gains = _statistics.gains(frequencies)
            trace = (gains**2 * _statistics.squared_deviations(sums, frequencies)).sum()
            if trace < 1e-9:
                raise ValueError("No variant in use differs between the people.")

            Z = genotypes.operator(2 * frequencies, gains / np.sqrt(trace), n_threads)  # trace 1
            if genotypes.bytes_from_files > memory_limit() / 2:
                Z.expect_disk(genotypes.bytes_from_files)
            options = replace(options, progress=progress.note_residual)
            report = solve(Z, options, Known(), n_threads)
            shares, vectors = report.values, report.vectors
            components = np.empty((options.count, len(variants)))
            Z.project(vectors * _reciprocal(np.sqrt(shares)), components.T)
        dataset.check_unchanged()

        with self._all_or_nothing():
            self.eigenvalues_ = shares * trace / len(variants)
            self.eigenvectors_ = np.ascontiguousarray(vectors)
            self.explained_variance_ratio_ = shares
            self.components_ = -components if dataset.is_flipped else components
            self.allele_frequencies_ = 1 - frequencies if dataset.is_flipped else frequencies
            self.shrinkage_ = _statistics.shrinkage(shares, len(people), int((gains > 0).sum()))
            self.family_ids_ = dataset.people.families[people]
            self.person_ids_ = dataset.people.ids[people]
            self.variants_ = variants
            used = dataset.variants.at(variants)
            self.variant_ids_, self.counted_alleles_, self.other_alleles_ = used
            self.n_components_, self.n_samples_ = options.count, len(people)
            self.n_features_in_ = dataset.n_variants
            self.n_passes_ = reads.of_the_input()
            self.residuals_, self.converged_ = report.residuals, report.converged
            self.solver_, self.n_iter_ = report.solver, report.iterations
            if not self.converged_:
                warnings.warn(
                    f"The components did not reach tol={options.tol:g}: the worst residual is "
                    f"{self.residuals_.max():.2g}, after {self.n_iter_} iterations. "
                    "Raise max_iter or tol.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, people: Any = None, variants: Any = None
    ) -> Array:
        """Fit, and return the chosen people's scores, which are the eigenvectors."""
        self.fit(X, people=people, variants=variants)
        scores: Array = self.eigenvectors_ * (self.eigenvalues_ > 0)
        return scores

    def transform(self, X: Any, *, people: Any = None, correct_shrinkage: bool = False) -> Array:
        """People's scores, in the units of `eigenvectors_`.

        Parameters
        ----------
        X, people
            As in `fit`. Variants are matched by ID, and alleles are swapped where they need it.
            If X or the model has no IDs, X must have the variants that `fit` was given.
        correct_shrinkage : bool
            Whether to divide by `shrinkage_`. That is right only for people who were not fitted.
        """
        check_is_fitted(self)
        check_flag("correct_shrinkage", correct_shrinkage)
        n_threads, dataset = thread_count(self.n_threads), open_dataset(X)
        people, matches = chosen_people(dataset, people), self._matches(dataset)

        # Counting the other allele makes g into 2 − g, f into 1 − f, and z into −z.
        frequencies = self.allele_frequencies_[matches.in_model]
        is_swapped = matches.is_swapped ^ dataset.is_flipped
        centres = 2 * np.where(is_swapped, 1 - frequencies, frequencies)
        gains = np.where(is_swapped, -1, 1) * _statistics.gains(frequencies)
        V = self.components_[:, matches.in_model].T
        with Progress("Projecting", verbose=self.verbose) as progress:
            genotypes = dataset.read(matches.in_data, people, n_threads, Reads(progress))
            scores = genotypes.operator(centres, gains, n_threads).combine(V)
        dataset.check_unchanged()

        if len(V) < len(self.variants_):  # least squares on the variants that are there
            scores = scores @ np.linalg.pinv(V.T @ V, hermitian=True)
        scores *= _reciprocal(np.sqrt(self.eigenvalues_ * len(self.variants_)))
        return np.ascontiguousarray(scores / self.shrinkage_ if correct_shrinkage else scores)

    def to_plink(self, prefix: str | os.PathLike[str]) -> None:
        """Write `prefix`.eigenval and `prefix`.eigenvec, as plink2 does."""
        check_is_fitted(self)
        write_plink_files(
            prefix, self.eigenvalues_, self.eigenvectors_, self.family_ids_, self.person_ids_
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> Options:
        solver = check_choice("solver", self.solver, ("auto", "lanczos", "exact"))
        return Options(
            count=check_integer("n_components", self.n_components, 1),
            solver=_core.Solver[solver],
            tol=check_real("tol", self.tol, high=1),
            max_iter=check_integer("max_iter", self.max_iter, 1),
            seed=draw_seed(self.random_state),
        )

    def _matches(self, dataset: Dataset) -> Matches:
        ours = Variants(self.variant_ids_, self.counted_alleles_, self.other_alleles_)
        if ours.ids is None or dataset.variants.ids is None:
            return match_by_place(self.variants_, self.n_features_in_, dataset.n_variants)
        # Place tells apart variants that share an ID, and needs no look-ups.
        is_as_long = dataset.n_variants == self.n_features_in_
        if is_as_long and ours.equals(dataset.variants.at(self.variants_)):
            return match_by_place(self.variants_, self.n_features_in_, dataset.n_variants)
        return match_by_id(ours, dataset.variants)


def _reciprocal(values: Array) -> Array:
    """1/x, and 0 for 0: a component with no variance has no weights, and no scores."""
    result: Array = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return result
