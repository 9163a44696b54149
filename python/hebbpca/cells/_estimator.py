"""PCA of single-cell counts: choose the genes, stage them, and fit those."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.axis import Axis
from hebbpca._common.parameters import check_flag, check_integer, check_real
from hebbpca._common.progress import Progress
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._pca.options import Options
from hebbpca._rows.sources import ChunkedSource
from hebbpca._storage import Stored, stored_as
from hebbpca._storage.model import Model
from hebbpca.cells._gene_names import matching_columns
from hebbpca.cells._opening import Annotations, open_counts
from hebbpca.cells._preprocessing import Preprocessing
from hebbpca.cells._variable_genes import most_variable

_SCANPYS_COMPONENTS = 50
_FLOAT32_TOL = 1e-6  # scanpy's solvers reach about this, and close variances need it for the scores
_AS_IN_HEBBIAN_PCA = (
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "n_components_",
    "n_samples_",
    "residuals_",
    "converged_",
    "solver_",
    "n_iter_",
)


def _restored_pca(stored: dict[str, Any]) -> HebbianPCA:
    pca = HebbianPCA()
    pca.__setstate__(stored)
    return pca


@stored_as("cells.CountPCA")
class CountPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Model):  # type: ignore[misc]
    """PCA of cells × genes, after scanpy's usual steps. X is never changed, nor made dense.

    Parameters
    ----------
    n_components : int, float or None
        A count, or a share of the variance. None takes 50, or the short side less 1, as scanpy.
    genes : boolean mask, names or column numbers, optional
        The genes to use. All of them still count in a cell's total.
    n_top_genes : int, optional
        How many of the most variable genes to use, by scanpy's "seurat" method; out of `genes`,
        if that is given too.
    normalize : bool or float
        The total that each cell is brought to. True takes the median of the nonzero totals.
    log1p : bool
        Whether to take log(1 + x), after normalizing.
    scale : bool
        Whether to divide each gene by its deviation (ddof = 1).
    max_value : float, optional
        With `scale`, a bound on the size of the scaled values.
    layer : str, optional
        The layer of an AnnData to read in place of its X, in `transform` too.
    solver, tol, max_iter, n_threads, random_state
        As in `HebbianPCA`, but that `tol` is by default 1e-6 for float32 results.
    verbose : bool or None
        Whether to show a progress bar. With None, a long run does, in a terminal or a notebook.

    Attributes
    ----------
    genes_ : boolean ndarray of shape (n_features_in_,)
        The genes that were used.
    components_ : ndarray of shape (n_components, n_features_in_)
        0 for the other genes.
    mean_, scale_ : ndarray of shape (n_features_in_,)
        What is subtracted after the logarithm, and then divided by; 0 and 1 for the other genes.
    target_sum_ : float or None
        The total that cells are brought to, new ones too.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of all the genes, if they have names.
    n_passes_ : int
        The reads of X that choosing and staging the genes took.
    explained_variance_, explained_variance_ratio_, singular_values_, n_components_, n_samples_
        As in `HebbianPCA`.
    residuals_, converged_, solver_, n_iter_
        As in `HebbianPCA`.

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(0.5, (200, 300))
    >>> model = CountPCA(10, n_top_genes=100, normalize=True, log1p=True)
    >>> model.fit_transform(counts).shape, int(model.genes_.sum())
    ((200, 10), 100)
    """

    _stored_fields = (
        Stored("pca", "_pca", HebbianPCA.__getstate__, _restored_pca),
        Stored("takes_log", "_takes_log"),
    )

    def __init__(
        self,
        n_components: int | float | None = 50,
        *,
        genes: Any = None,
        n_top_genes: int | None = None,
        normalize: bool | float = False,
        log1p: bool = False,
        scale: bool = False,
        max_value: float | None = None,
        layer: str | None = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        n_threads: int | None = None,
        random_state: Any = 0,
        verbose: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.genes = genes
        self.n_top_genes = n_top_genes
        self.normalize = normalize
        self.log1p = log1p
        self.scale = scale
        self.max_value = max_value
        self.layer = layer
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : cells × genes
            An AnnData (in memory, backed or lazy), the path of an .h5ad file or a Zarr folder, or
            a matrix: sparse, dense, a table, on disk or on Dask.
        y : ignored
        """
        with self._all_or_nothing(), Progress("Cells", verbose=self.verbose) as progress:
            self._fit(X, progress)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> AnyArray:
        """Fit to X and return its scores, with no further read of it."""
        with self._all_or_nothing(), Progress("Cells", verbose=self.verbose) as progress:
            return self._scores(self._fit(X, progress))

    def transform(self, X: Any) -> AnyArray:
        """The scores of new cells, whose genes are matched by name if they have names."""
        check_is_fitted(self)
        steps = Preprocessing(self.target_sum_ is not None, self.target_sum_, self._takes_log)
        with (
            Progress("Cells", verbose=self.verbose) as progress,
            open_counts(X, self.layer, thread_count(self.n_threads)) as (counts, annotations),
        ):
            self._begin(counts, annotations, steps, progress)
            fitted = Axis("genes", self.n_features_in_, getattr(self, "feature_names_in_", None))
            columns = matching_columns(
                self.genes_, fitted, counts.columns, normalizes=steps.normalizes
            )
            return self._scores(steps.apply(counts, columns)[0])

    def _fit(self, X: Any, progress: Progress) -> AnyArray:
        """Returns the matrix that was fitted."""
        steps, pca = Preprocessing.of(self.normalize, self.log1p), self._unfitted_pca()
        n_wanted = Options.of(pca).count or 1  # the solver's parameters are checked before any read
        n_top = self.n_top_genes
        n_top = None if n_top is None else check_integer("n_top_genes", n_top, 1)
        with open_counts(X, self.layer, thread_count(self.n_threads)) as (counts, annotations):
            self._begin(counts, annotations, steps, progress)
            chosen = np.zeros(counts.columns.size, bool)
            chosen[counts.columns.select(self.genes)] = True
            _check_size(n_wanted, counts.rows.size, int(chosen.sum()))
            if n_top is not None:
                chosen = most_variable(counts, steps, annotations.log_of_base, chosen, n_top)
                _check_size(n_wanted, counts.rows.size, int(chosen.sum()))
            staged, steps = steps.apply(counts, np.flatnonzero(chosen))
        if self.n_components is None:
            pca.n_components = max(min(_SCANPYS_COMPONENTS, min(staged.shape) - 1), 1)
        if self.tol is None and staged.dtype == np.float32:
            pca.tol = _FLOAT32_TOL
        self._pca = pca.fit(staged)

        self.__dict__.update({name: getattr(pca, name) for name in _AS_IN_HEBBIAN_PCA})
        self.genes_, self.n_features_in_ = chosen, counts.columns.size
        self.components_ = _over_all_genes(pca.components_, chosen, 0)
        self.mean_ = _over_all_genes(pca.mean_, chosen, 0)
        self.scale_ = _over_all_genes(pca.scale_, chosen, 1)
        self.target_sum_, self._takes_log = steps.target, steps.takes_log
        self.n_passes_ = round(counts.reads)
        self.__dict__.pop("feature_names_in_", None)
        if counts.columns.names is not None:
            self.feature_names_in_ = counts.columns.names.copy()
        return staged

    def _unfitted_pca(self) -> HebbianPCA:
        scale, bound = check_flag("scale", self.scale), self.max_value
        if bound is not None and not scale:
            raise ValueError(f"max_value={bound!r} bounds scaled values, so it needs scale=True.")
        return HebbianPCA(
            self.n_components,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            scale=scale,
            clip=None if bound is None else check_real("max_value", bound),
            n_threads=self.n_threads,
            random_state=self.random_state,
        )

    def _begin(
        self,
        counts: ChunkedSource,
        annotations: Annotations,
        steps: Preprocessing,
        progress: Progress,
    ) -> None:
        progress.watch(lambda: counts.reads)
        if steps.takes_log and annotations.is_x and annotations.log1p_record is not None:
            warnings.warn(
                "The AnnData has uns['log1p'], so X seems to hold logarithms already, and they "
                "are taken again. Leave out normalize and log1p, or name the layer of counts.",
                UserWarning,
                stacklevel=2,
            )

    def _scores(self, staged: AnyArray) -> Array:
        self._pca.n_threads = self.n_threads
        return np.asarray(self._pca.transform(staged))

    @property
    def _n_features_out(self) -> int:
        return self._pca.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _check_size(n_components: int, n_cells: int, n_genes: int) -> None:
    if n_components > min(n_cells, n_genes):
        raise ValueError(
            f"{n_components} components are asked for, but there are only n_samples={n_cells} "
            f"cells and n_features={n_genes} chosen genes."
        )


def _over_all_genes(values: Array, chosen: Array, elsewhere: float) -> Array:
    whole = np.full((*values.shape[:-1], len(chosen)), elsewhere, values.dtype)
    whole[..., chosen] = values
    return whole
