"""PCA of single-cell counts: choose the genes, stage them, and fit those."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.axis import Axis
from hebbpca._common.parameters import check_flag, check_real
from hebbpca._common.progress import Progress
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._pca.options import Options
from hebbpca._pca.uncentred import variances_of_scores
from hebbpca._rows import open_rows
from hebbpca._storage import stored_as
from hebbpca._storage.model import Model
from hebbpca.cells import _new_genes
from hebbpca.cells._cell_columns import columns_of_fitted_cells, columns_of_new_cells
from hebbpca.cells._counts import Counts, Needs
from hebbpca.cells._opening import open_counts
from hebbpca.cells._pearson import Pearson
from hebbpca.cells._preprocessing import Preprocessing
from hebbpca.cells._regression import Regression
from hebbpca.cells._stored import STORED_FIELDS
from hebbpca.cells._variable_genes import CHOSEN, GeneChoice, GeneTable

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
        How many of the most variable genes to use; out of `genes`, if that is given too.
    flavor : {"seurat", "seurat_v3", "seurat_v3_paper", "pearson_residuals"}, optional
        How scanpy's `highly_variable_genes` is to find those. By default "seurat", or with
        normalize="pearson", "pearson_residuals".
    batch_key : str or array of shape (n_samples,), optional
        A column of `obs`, or a label for each cell. Each batch ranks the genes by itself.
    normalize : bool, float or "pearson"
        The total that each cell is brought to. True takes the median of the nonzero totals.
        "pearson" takes the chosen genes' Pearson residuals, clipped to ±√n_samples.
    theta : float
        The negative binomial's θ, for Pearson residuals. Infinity gives the Poisson.
    log1p : bool
        Whether to take log(1 + x), after normalizing.
    regress_out : str, list of str, table or array, optional
        Covariates, as columns of `obs` or with a row for each cell. Each gene is replaced by its
        residual on them and an intercept. Text and pandas' categories become indicators.
    scale : bool
        Whether to divide each gene by its deviation (ddof = 1).
    max_value : float, optional
        With `scale`, a bound on the size of the scaled values.
    zero_center : bool
        Whether to subtract each gene's mean. If not, the result is `TruncatedSVD`'s.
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
        What is subtracted after the other steps, and then divided by; 0 and 1 for the other genes.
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

    __metadata_request__transform = {"regress_out": UNUSED}  # noqa: RUF012
    _stored_fields = STORED_FIELDS
    _pearson: Pearson | None = None
    _regression: Regression | None = None
    _gene_totals: Array | None = None  # of all the genes in the fit, if cells are normalized

    def __init__(
        self,
        n_components: int | float | None = 50,
        *,
        genes: Any = None,
        n_top_genes: int | None = None,
        flavor: str | None = None,
        batch_key: Any = None,
        normalize: bool | float | str = False,
        theta: float = 100,
        log1p: bool = False,
        regress_out: Any = None,
        scale: bool = False,
        max_value: float | None = None,
        zero_center: bool = True,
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
        self.flavor = flavor
        self.batch_key = batch_key
        self.normalize = normalize
        self.theta = theta
        self.log1p = log1p
        self.regress_out = regress_out
        self.scale = scale
        self.max_value = max_value
        self.zero_center = zero_center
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
        with self._all_or_nothing():
            self._fit(X, thread_count(self.n_threads))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> AnyArray:
        """Fit to X and return its scores, with no further read of it."""
        return self._fit_and_score(X)[0]

    def transform(self, X: Any, *, regress_out: Any = None) -> AnyArray:
        """The scores of new cells, after the steps of the fit.

        Parameters
        ----------
        X : cells × genes
            Its genes are matched by name if both sides have names. If it lacks a few, the cells
            are scored by least squares on the others, with a warning.
        regress_out : table or array, optional
            These cells' covariates. By default they are read from X's `obs`, by the fit's names.
        """
        n_threads = thread_count(self.n_threads)
        rows, is_present = self._new_rows(X, regress_out, n_threads)
        pca = self._pca_on(n_threads)
        if not is_present.all():
            names = self.feature_names_in_[self.genes_]
            pca.components_ = _new_genes.least_squares_weights(pca.components_, names, is_present)
        return np.asarray(pca.transform(rows))

    def _standardized_errors(self, X: Any) -> AnyArray:
        """Each cell's squared distance from the components' span, after all the steps."""
        n_threads = thread_count(self.n_threads)
        rows, is_present = self._new_rows(X, None, n_threads)
        if not is_present.all():
            lack = _new_genes.describe_lack(self.feature_names_in_[self.genes_], is_present)
            raise ValueError(f"{lack}, and a cell's distance from the model needs them all.")
        return self._pca_on(n_threads)._standardized_errors(rows)

    def _fit_and_score(self, X: Any) -> tuple[Array, GeneTable]:
        with self._all_or_nothing():
            n_threads = thread_count(self.n_threads)
            rows, table = self._fit(X, n_threads)
            return np.asarray(self._pca_on(n_threads).transform(rows)), table

    def _fit(self, X: Any, n_threads: int) -> tuple[Any, GeneTable]:
        """Returns the rows that were fitted, and what the choice of genes found."""
        # All the parameters are checked before any counts are read.
        theta = _check_theta(self.theta)
        steps, pca = Preprocessing.of(self.normalize, self.log1p, theta), self._unfitted_pca()
        choice, n_wanted = GeneChoice.of(self, steps, theta), Options.of(pca).count or 1
        needs = steps.needs if choice is None else max(steps.needs, choice.needs)
        with self._reading(X, needs, n_threads) as counts:
            genes, chosen, table = counts.source.columns, np.zeros(counts.n_genes, bool), {}
            chosen[genes.select(self.genes, allow_negative=False)] = True
            _check_size(n_wanted, counts.n_cells, int(chosen.sum()))
            design = steps.design(columns_of_fitted_cells(self.regress_out, counts), n_threads)
            if choice is not None:
                table = choice.table(counts, chosen)
                chosen = table[CHOSEN].copy()
                _check_size(n_wanted, counts.n_cells, int(chosen.sum()))
            rows, steps, gene_totals = steps.apply(counts, np.flatnonzero(chosen), design)

        if self.n_components is None:
            short_side = min(counts.n_cells, int(chosen.sum()))
            pca.n_components = max(min(_SCANPYS_COMPONENTS, short_side - 1), 1)
        if self.tol is None and counts.dtype == np.float32:
            pca.tol = _FLOAT32_TOL
        pca.set_params(n_threads=n_threads).fit(rows).set_params(n_threads=None)
        self._keep(pca, chosen, genes, steps)
        self._gene_totals = gene_totals if steps.normalizes else None
        self.n_passes_ = round(counts.source.reads)
        if not pca.center:
            self.explained_variance_, self.explained_variance_ratio_ = _as_in_truncated_svd(
                pca, rows, n_threads
            )
        return rows, table

    def _keep(self, pca: HebbianPCA, chosen: Array, genes: Axis, steps: Preprocessing) -> None:
        self.__dict__.update({name: getattr(pca, name) for name in _AS_IN_HEBBIAN_PCA})
        self._pca, self.genes_, self.n_features_in_ = pca, chosen, genes.size
        self.components_ = _over_all_genes(pca.components_, chosen, 0)
        self.mean_ = _over_all_genes(pca.mean_, chosen, 0)
        self.scale_ = _over_all_genes(pca.scale_, chosen, 1)
        self.target_sum_, self._takes_log = steps.target, steps.takes_log
        self._pearson, self._regression = steps.pearson, steps.regression
        self.__dict__.pop("feature_names_in_", None)
        if genes.names is not None:
            self.feature_names_in_ = genes.names

    def _new_rows(self, X: Any, covariates: Any, n_threads: int) -> tuple[Any, Array]:
        """New cells' rows as the fit's were made, and which of the genes in use they have."""
        check_is_fitted(self)
        target, pearson, regression = self.target_sum_, self._pearson, self._regression
        theta = None if pearson is None else pearson.theta
        steps = Preprocessing(
            target is not None, target, self._takes_log, theta, pearson, regression
        )
        fitted = Axis("genes", self.n_features_in_, getattr(self, "feature_names_in_", None))
        known = [] if regression is None else regression.covariates
        names = [each.name for each in known]
        if covariates is None and (derived := [c.name for c in known if c.differs_from_obs]):
            raise ValueError(
                f"The fit's covariates {derived} had other values than the columns of those names "
                "in obs. Pass those of these cells: transform(X, regress_out=...)."
            )
        with self._reading(X, steps.needs, n_threads) as counts:
            columns = _new_genes.matching_columns(self.genes_, fitted, counts.source.columns)
            design = steps.design(columns_of_new_cells(names, covariates, counts), n_threads)
            rows, _, gene_totals = steps.apply(counts, columns, design)
        if steps.normalizes and gene_totals is not None:
            new = counts.source.columns
            _new_genes.warn_of_other_totals(fitted, self._gene_totals, new, gene_totals)
        return rows, columns >= 0

    @contextmanager
    def _reading(self, X: Any, needs: Needs, n_threads: int) -> Iterator[Counts]:
        with (
            Progress("Cells", verbose=self.verbose) as progress,
            open_counts(X, self.layer, n_threads) as (source, annotations),
        ):
            progress.watch(lambda: source.reads)
            yield Counts(source, annotations, needs)

    def _unfitted_pca(self) -> HebbianPCA:
        scale, bound = check_flag("scale", self.scale), self.max_value
        if bound is not None and not scale:
            raise ValueError(f"max_value={bound!r} bounds scaled values, so it needs scale=True.")
        return HebbianPCA(
            self.n_components,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            center=check_flag("zero_center", self.zero_center),
            scale=scale,
            clip=None if bound is None else check_real("max_value", bound),
            random_state=self.random_state,
        )

    def _pca_on(self, n_threads: int) -> HebbianPCA:
        """A copy for one call, since a model must not keep that call's threads."""
        return self._pca._with(n_threads=n_threads)

    @property
    def _n_features_out(self) -> int:
        return self._pca.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _check_theta(theta: Any) -> float:
    return theta if isinstance(theta, float) and theta == math.inf else check_real("theta", theta)


def _as_in_truncated_svd(pca: HebbianPCA, rows: Any, n_threads: int) -> tuple[Array, Array]:
    """`explained_variance_` and its ratio, for rows that were not centred."""
    opened, decoding = open_rows(rows, n_threads=n_threads), pca._frame().decoding
    moments = opened.moments(decoding)
    V, scale = pca.components_.T.astype(np.float64), pca.scale_.astype(np.float64)
    mean_squares = np.square(pca.singular_values_, dtype=np.float64) / moments.rows
    variances, shares = variances_of_scores(opened, moments, V, mean_squares, scale, decoding)
    return variances.astype(pca.explained_variance_.dtype), shares.astype(
        pca.explained_variance_.dtype
    )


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
