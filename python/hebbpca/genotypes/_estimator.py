"""plink2's PCA. Z is variants × people, as a .bed is, so the solvers' vectors are over people."""

import os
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
from hebbpca._common.warn import warn
from hebbpca._pca.options import Options
from hebbpca._pca.out import output_container
from hebbpca._pca.solving import Known, solve
from hebbpca._storage import stored_as
from hebbpca._storage.fields import Stored
from hebbpca._storage.model import Model
from hebbpca.genotypes import _diagnostics, _statistics
from hebbpca.genotypes._choices import chosen_people, chosen_variants
from hebbpca.genotypes._chromosomes import HUMAN_AUTOSOMES
from hebbpca.genotypes._dataset import Dataset, Variants
from hebbpca.genotypes._filesets import Filesets
from hebbpca.genotypes._fitted_people import confirmed, fitted_rows
from hebbpca.genotypes._frequency_checks import warn_if_unrelated
from hebbpca.genotypes._matching import Matches, match_by_name, match_by_place
from hebbpca.genotypes._opening import open_dataset
from hebbpca.genotypes._output import write_plink_files
from hebbpca.genotypes._projection import Projection, Projector, Shared
from hebbpca.genotypes._reading import Reading
from hebbpca.genotypes._relatives import shares_with_fitted_people

# Above this, the correction moves no score by 5%, so no relatives are sought to spare them from it.
_SLIGHT_SHRINKAGE = 0.95


@stored_as("genotypes.GenotypePCA")
class GenotypePCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    """The principal components of genotypes, as `plink2 --pca meanimpute` defines them.

    With f the frequency of a variant's counted allele, a person with g copies of it has
    z = (g − 2f)/√(2f(1 − f)). A missing call, or a variant that does not vary, has z = 0.
    The result is the leading eigenpairs of the people × people matrix ZZᵀ/M, for M variants.

    Parameters
    ----------
    n_components : int
    min_maf : float
        Variants whose rarer allele has a lower frequency are left out, as by plink2's `--maf`.
    max_missing : float
        Variants with a larger share of missing values are left out, as by plink2's `--geno`.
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

    __metadata_request__transform: ClassVar = dict.fromkeys(
        ["people", "missing", "correct_shrinkage"], UNUSED
    )

    # The used variants' loci. An array has none, and nor has a model stored by an older release.
    _chromosomes: Array | None = None
    _positions: Array | None = None
    _stored_fields = (Stored("chromosomes", "_chromosomes"), Stored("positions", "_positions"))

    def __init__(
        self,
        n_components: int = 10,
        *,
        min_maf: float = 0,
        max_missing: float = 1,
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
        self.min_maf = min_maf
        self.max_missing = max_missing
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
        X : a .bed or .pgen file, a list of them, or dosages of shape (n_people, n_variants)
            A file is a path, a PLINK prefix or a `bed_reader.open_bed`. Several must hold the same
            people. Dosages lie between 0 and 2, with NaN or −127 where they are missing.
        y : ignored
        people, variants : a mask, a slice, a list of indices or of IDs, or a path, optional
            Those to use. A path is that of a list for plink2's `--keep` or `--extract`. People
            may be (family, ID) pairs too. They keep the order given, unless that is in a file.
        """
        options, n_threads = self._options(), thread_count(self.n_threads)
        founders_only = check_flag("founders_only", self.founders_only)
        min_maf = check_real("min_maf", self.min_maf, 0, 0.5, include_low=True, include_high=True)
        max_missing = check_real(
            "max_missing", self.max_missing, 0, 1, include_low=True, include_high=True
        )
        if self.n_autosomes is not None:
            check_integer("n_autosomes", self.n_autosomes, 1)

        dataset = open_dataset(X)
        people = chosen_people(dataset, people)
        variants = dataset.usable(chosen_variants(dataset, variants), self.n_autosomes)
        _check_count(options.count, len(people), len(variants), "in use")
        is_founder = dataset.people.is_founder[people]
        sample = _statistics.frequency_sample(is_founder, founders_only=founders_only)

        with dataset.files.unchanged(), Progress("PCA", verbose=self.verbose) as progress:
            reading = Reading(dataset, variants, people, n_threads)
            progress.watch(reading.passes)
            reading.count(sample)
            is_kept = _statistics.pass_filters(reading.sums, len(people), min_maf, max_missing)
            _check_count(
                options.count, len(people), is_kept.sum(), "that pass min_maf and max_missing"
            )
            reading.keep(is_kept)
            reading.pack()
            variants, sums = reading.variants, reading.sums
            frequencies = _statistics.allele_frequencies(sums)
            _statistics.warn_of_alleles_that_founders_lack(sums, frequencies)
            gains = _statistics.gains(frequencies)
            trace = (gains**2 * _statistics.squared_deviations(sums, frequencies)).sum()
            if trace < 1e-9:
                raise ValueError("No variant in use differs between the people.")

            with reading.staged():
                # These gains make the trace 1.
                Z = reading.genotypes.operator(2 * frequencies, gains / np.sqrt(trace), n_threads)
                if reading.genotypes.bytes_from_files > memory_limit() / 2:
                    Z.expect_disk(reading.genotypes.bytes_from_files)
                options = replace(options, progress=progress.note_residual)
                report = solve(Z, options, Known(), n_threads)
                shares, vectors = report.values, report.vectors
                components = np.empty((options.count, len(variants)))
                Z.project(vectors * _reciprocal(np.sqrt(shares)), components.T)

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
            self.variant_ids_, self.counted_alleles_, self.other_alleles_ = used[:3]
            self._chromosomes, self._positions = used.chromosomes, used.positions
            self.n_components_, self.n_samples_ = options.count, len(people)
            self.n_features_in_ = dataset.columns.size
            self.n_passes_ = reading.reads_of_the_input()
            self.residuals_, self.converged_ = report.residuals, report.converged
            self.solver_, self.n_iter_ = report.solver, report.iterations
            if not self.converged_:
                warn(
                    f"The components did not reach tol={options.tol:g}: the worst residual is "
                    f"{self.residuals_.max():.2g}, after {self.n_iter_} iterations. "
                    "Raise max_iter or tol.",
                    ConvergenceWarning,
                )
            _diagnostics.warn_of_few_people(vectors[:, shares > 0], self.person_ids_)
            _diagnostics.warn_of_one_stretch(components, used)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, people: Any = None, variants: Any = None
    ) -> Array:
        """Fit, and return the chosen people's scores, which are the eigenvectors."""
        self.fit(X, people=people, variants=variants)
        scores: Array = self.eigenvectors_ * (self.eigenvalues_ > 0)
        return scores if people is None else self._labelled(scores, X, self.person_ids_)

    def transform(
        self,
        X: Any,
        *,
        people: Any = None,
        missing: str = "least_squares",
        correct_shrinkage: bool = False,
    ) -> Array:
        """People's scores, in the units of `eigenvectors_`.

        Parameters
        ----------
        X, people
            As in `fit`. Variants are matched by ID or by position, and alleles are swapped or
            moved to the other strand where they need it. If X or the model has no IDs, X must
            have the variants that `fit` was given.
        missing : {"least_squares", "mean"}
            Each person's scores fit the calls that they have. "mean" takes z = 0 for a missing
            call, as `fit` does, which draws the scores towards 0.
        correct_shrinkage : bool
            Whether to divide by `shrinkage_`. That is right only for people who were not fitted,
            and have no close relative who was.
        """
        check_is_fitted(self)
        check_choice("missing", missing, ("least_squares", "mean"))
        check_flag("correct_shrinkage", correct_shrinkage)
        dataset = open_dataset(X)
        chosen = chosen_people(dataset, people)
        ids = dataset.people.ids[chosen]
        with dataset.files.unchanged(), Progress("Projecting", verbose=self.verbose) as progress:
            n_threads, own_calls = thread_count(self.n_threads), missing != "mean"
            projector = Projector(dataset, n_threads, progress, own_calls=own_calls)
            projection = self._project(projector, dataset, chosen)
        _diagnostics.warn_of_few_calls(projection.coverage, ids, self.components_.shape)
        scores = self._as_eigenvectors(projection.scores)
        if correct_shrinkage:
            scores /= self.shrinkage_
        return scores if people is None else self._labelled(scores, X, ids)

    def to_plink(self, prefix: str | os.PathLike[str], X: Any = None) -> None:
        """Write `prefix`.eigenval and `prefix`.eigenvec, as plink2 does.

        Without X, the second holds the fitted people. With X, as in `transform`, it holds everyone
        in X. Fitted people are known by their IDs, and have their own values. The others are
        projected, with shrinkage corrected for the part of their genome that they do not share
        with a fitted relative in X.
        """
        check_is_fitted(self)
        if X is None:
            vectors, families, ids = self.eigenvectors_, self.family_ids_, self.person_ids_
        else:
            dataset = open_dataset(X)
            vectors, (families, ids, _) = self._covariates(dataset), dataset.people
        write_plink_files(prefix, self.eigenvalues_, vectors, families, ids)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @staticmethod
    def _ids_in_files(X: Any) -> Array | None:
        """The people's IDs, for a plot's labels. An array's rows go by their position."""
        dataset = open_dataset(X)
        return dataset.people.ids if isinstance(dataset, Filesets) else None

    def _options(self) -> Options:
        solver = check_choice("solver", self.solver, ("auto", "lanczos", "exact"))
        return Options(
            count=check_integer("n_components", self.n_components, 1),
            solver=_core.Solver[solver],
            tol=check_real("tol", self.tol, high=1),
            max_iter=check_integer("max_iter", self.max_iter, 1),
            seed=draw_seed(self.random_state),
        )

    def _covariates(self, dataset: Dataset) -> Array:
        people, n_threads = dataset.people, thread_count(self.n_threads)
        rows = fitted_rows(self.family_ids_, self.person_ids_, people)
        with dataset.files.unchanged(), Progress("Projecting", verbose=self.verbose) as progress:
            projector = Projector(dataset, n_threads, progress, own_calls=True)
            projection = self._project(projector, dataset, np.arange(len(rows)))
            own_scores = (self.eigenvectors_ * self._lengths())[:, self.eigenvalues_ > 0]
            rows = confirmed(rows, own_scores, projection, people)
            fitted, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
            r = np.zeros(len(new))
            if self.shrinkage_.min() < _SLIGHT_SHRINKAGE:
                r = shares_with_fitted_people(
                    dataset, projection.shared, fitted, new, n_threads, progress
                )
        vectors = self._as_eigenvectors(projection.scores)
        vectors[fitted] = self.eigenvectors_[rows[fitted]]
        vectors[new] /= r[:, None] + (1 - r[:, None]) * self.shrinkage_
        ids = people.ids[new]
        _diagnostics.warn_of_few_calls(projection.coverage[new], ids, self.components_.shape)
        _diagnostics.warn_of_outlying_people(vectors[new], ids, self.eigenvectors_)
        return vectors

    def _project(self, projector: Projector, dataset: Dataset, people: Array) -> Projection:
        """On the components that have any variance."""
        in_model, in_data, is_swapped = self._matches(dataset)
        V = np.ascontiguousarray(self.components_[self.eigenvalues_ > 0].T[in_model])
        frequencies = self.allele_frequencies_[in_model]
        shared = Shared(in_data, V, frequencies, is_swapped ^ dataset.is_flipped)
        projection = projector.project(shared, people)
        warn_if_unrelated(projection.shared.frequencies, projection.frequencies, self.n_samples_)
        return projection

    def _matches(self, dataset: Dataset) -> Matches:
        if self.variant_ids_ is None or dataset.variants.ids is None:
            return match_by_place(self.variants_, self.n_features_in_, dataset.columns.size)
        alleles = self.counted_alleles_, self.other_alleles_
        ours = Variants(self.variant_ids_, *alleles, self._chromosomes, self._positions)
        places = self.variants_ if dataset.columns.size == self.n_features_in_ else None
        return match_by_name(ours, dataset.variants, places, self.n_autosomes or HUMAN_AUTOSOMES)

    def _lengths(self) -> Array:
        """Of the fitted people's scores on each component, in the units of z."""
        lengths: Array = np.sqrt(self.eigenvalues_ * len(self.variants_))
        return lengths

    def _as_eigenvectors(self, scores: Array) -> Array:
        """From a projection's units. The components with no variance come last, and score 0."""
        result, k = np.zeros((len(scores), self.n_components_)), scores.shape[1]
        result[:, :k] = scores / self._lengths()[:k]
        return result

    def _labelled(self, scores: Array, X: Any, ids: Array) -> Array:
        """Under these people, if pandas is to hold them. scikit-learn would take X's index."""
        if output_container(self) != "pandas":
            return scores
        import pandas

        if hasattr(X, "iloc"):
            places = {str(label): place for place, label in enumerate(X.index)}
            ids = X.index[[places[name] for name in ids]]
        labelled: Array = pandas.DataFrame(scores, ids)
        return labelled


def _check_count(n_components: int, n_people: int, n_variants: int, which: str) -> None:
    if n_components > min(n_people, n_variants):
        raise ValueError(
            f"n_components={n_components} is more than the {n_people} people or the {n_variants} "
            f"variants {which}."
        )


def _reciprocal(values: Array) -> Array:
    """1/x, and 0 for 0: a component with no variance has no weights, and no scores."""
    result: Array = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return result
