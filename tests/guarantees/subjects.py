"""The table's rows: how to call each public name, and where it departs from a guarantee.

A new public name needs one line in SUBJECTS. It then gets every check of test_guarantees.py,
unless a keyword with the check's name says otherwise:

    gaps="Why the check has no meaning here."
    gaps=Reports("a pattern")   the call must warn or refuse, with this message
    gaps=function               a check of its own
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import hebbpca
from hebbpca import (
    HebbianPCA,
    StreamingPCA,
    analysis,
    cells,
    decomposition,
    fields,
    linalg,
    linear,
    network,
    plot,
)
from hebbpca import rules as learning_rules
from hebbpca.genotypes import GenotypePCA
from oracles import decaying

# Values between 0 and 2, so that they can stand for counts and for dosages too
X = np.clip(1 + 0.6 * decaying(60, 6, 0.6) - 0.6 * decaying(60, 6, 0.6).mean(axis=0), 0, 2)
Y = np.sin(X[:, 1:3]) + X[:, 3:5]
NAMES = list("abcdef")


@dataclass(frozen=True)
class Reports:
    pattern: str


class Subject:
    """`fit(X, y, **weights)` gives a result, and `measure(result, X)` some numbers from it.

    The numbers must not depend on the unit of X's first column once that dwarfs the others, nor
    on a constant column after the last. For a PCA, the scores after the first will do.
    """

    def __init__(self, fit: Callable, measure: Callable, *, takes_weights=False, **departures):
        self.fit, self.measure, self.takes_weights = fit, measure, takes_weights
        self.departures, self.model, self.X = departures, None, X


def estimator(model, measure=None, *, y=lambda y: y, **departures):
    def fit(X, targets, into=None, **weights):
        return (clone(model) if into is None else into).fit(X, y(targets), **weights)

    takes_weights = "sample_weight" in inspect.signature(model.fit).parameters
    subject = Subject(fit, measure or later_scores, takes_weights=takes_weights, **departures)
    subject.model = model
    return subject


def of_a_model(measure, **departures):
    """A function of a fitted PCA, and perhaps of rows."""
    return estimator(HebbianPCA(3), measure, **{"failure": NO_STATE} | departures)


def of_rows(function, measure, **departures):
    """A function of rows alone."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters
    return Subject(
        lambda X, y, **weights: function(X, **weights),
        lambda result, X: measure(result),
        takes_weights=takes_weights,
        **{"names": "It keeps no names to compare.", "failure": NO_STATE} | departures,
    )


def without_rows(reason, **departures):
    checks = "huge_column constant_column weights gaps names changed_file failure storing"
    return Subject(None, None, **dict.fromkeys(checks.split(), reason) | departures)


NO_STATE = "It changes nothing, so a failure has nothing to undo."
READS_A_MODEL = "It reads a model's attributes, and no rows."
NOT_CENTRED = "It does not centre, so a constant column is data."
STANDARDIZE = Reports("Standardize")


def later_scores(model, X):
    return np.abs(model.transform(X))[:, 1:]


def predictions(model, X):
    return model.predict(X)


def drawn(function):
    """The heights of a plot's points."""

    def measure(model, X):
        ax = function(model, X, ax=Figure().add_subplot())
        return np.abs(np.asarray(ax.collections[0].get_offsets())[:, 1])

    return measure


def takes_gaps(**options):
    """With these options, a few gaps barely move the scores."""

    def check(subject):
        rows, model = with_two_gaps(), clone(subject.model).set_params(**options)
        found, truth = (np.abs(clone(model).fit(held).transform(held)) for held in (rows, X))
        assert_allclose(found, truth, atol=0.2 * truth.max())

    return check


def counts(model):
    """For the steps that take only whole numbers, and divide by each cell's total."""
    in_every_total = "By definition, that gene is a part of each cell's total."
    subject = estimator(model, huge_column=in_every_total, constant_column=in_every_total)
    subject.X = np.round(20 * X)
    return subject


def with_two_gaps():
    rows = X.copy()
    rows[[3, 17], [4, 5]] = np.nan
    return rows


def barely_moved_by_gaps(subject):
    found, truth = (subject.measure(subject.fit(held, Y), held) for held in (with_two_gaps(), X))
    assert_allclose(found, truth, atol=0.2 * truth.max())


def weighs_cells(subject):
    """Its weights are the columns', and are matched by their coordinates."""
    field = xr.DataArray(X, {"cell": NAMES}, ("time", "cell"))
    weights = xr.DataArray(np.arange(1.0, 7), {"cell": NAMES})
    found = fields.eofs(field, 3, weights=weights[::-1]).variance
    assert_allclose(found, HebbianPCA(3).fit(X * weights.values).explained_variance_)


def chooses_genes(fit):
    def check(subject):
        def genes_of(choice):
            return fit(anndata.AnnData(X, var=pd.DataFrame(index=NAMES)), choice).genes_

        assert_chooses(lambda choice: np.flatnonzero(genes_of(choice)), NAMES)

    return check


def ignores_a_fixed_variant(subject):
    found, truth = (subject.fit(held, Y).eigenvectors_ for held in (np.c_[X, [2] * len(X)], X))
    assert_allclose(found, truth, atol=1e-5)


def chooses_people_and_variants(subject):
    people = [f"p{i}" for i in range(len(X))]
    fit = partial(GenotypePCA(2).fit, pd.DataFrame(X, people, NAMES))
    assert_chooses(lambda choice: fit(variants=choice).variants_, NAMES)
    assert_chooses(lambda choice: list(map(people.index, fit(people=choice).person_ids_)), people)


def assert_chooses(positions_of, names):
    wanted = [0, 2, 3, 5]
    mask = np.isin(range(len(names)), wanted)
    chosen = [names[i] for i in wanted]
    for choice in (mask, wanted, chosen, set(chosen), pd.Series(chosen), pd.Series(mask, names)):
        assert_array_equal(positions_of(choice), wanted)
    for choice in (mask.astype(int), pd.Series(mask, names)[::-1], [*chosen, "absent"]):
        with pytest.raises(ValueError, match=r"boolean|another order|not in X"):
            positions_of(choice)


def annotated(X, y):
    adata = anndata.AnnData(X.rename(str).rename(columns=str) if hasattr(X, "iloc") else X)
    cells.pca(adata, 3)
    return adata


def leaves_the_anndata_as_it_was(subject):
    adata = anndata.AnnData(np.vstack([X, np.full(6, np.inf)]))
    with pytest.raises(ValueError, match="infinity"):
        cells.pca(adata, 3)
    assert [*adata.obsm, *adata.varm, *adata.uns, *adata.var] == []


def learning_rule(kind):
    def fit(X, y):
        rule = kind(np.eye(6, 2))
        rule.forward(X) if kind is learning_rules.Perceptron else rule.update(X)
        return rule

    def keeps_its_weights(subject):
        rule = fit(X, Y)
        before = rule.weights
        with pytest.raises(ValueError, match="infinity"):
            getattr(rule, "update", rule.forward)(X + np.inf)
        assert_array_equal(rule.weights, before)

    as_given = "It is the textbook's equation on X as given."
    return Subject(
        fit,
        lambda rule, X: rule.forward(X),
        huge_column=as_given,
        constant_column=as_given,
        names="Its inputs have no names.",
        failure=keeps_its_weights,
    )


def eigh():
    subject = of_rows(
        partial(linalg.eigh, k=3),
        lambda result: result.eigenvalues,
        **dict.fromkeys(
            ("huge_column", "constant_column", "weights"), "Its matrix is no table of samples."
        ),
    )
    subject.X = X @ X.T
    return subject


def net(kind, measure, **departures):
    """A few steps on all the rows at once, so that a weight is exactly a repeat."""
    model = kind((3,), activation="identity", tol=1e9, n_iter_no_change=2, alpha=0)
    return estimator(
        model, measure, **{"huge_column": STANDARDIZE, "constant_column": STANDARDIZE} | departures
    )


SUBJECTS = {
    "HebbianPCA": estimator(HebbianPCA(3)),
    "HebbianPCA, missing='model'": estimator(HebbianPCA(3, missing="model"), gaps=takes_gaps()),
    "HebbianPCA, with a gap_rank": estimator(
        HebbianPCA(3, missing="model", gap_rank=4), gaps=takes_gaps()
    ),
    "HebbianPCA, scaled and clipped": estimator(HebbianPCA(3, scale=True, clip=1.5)),
    "StreamingPCA": estimator(StreamingPCA(3)),
    "StreamingPCA, by blocks": estimator(
        StreamingPCA(3, solver="block", missing="mean"), gaps=takes_gaps()
    ),
    "RobustPCA": estimator(hebbpca.RobustPCA(3)),
    "Weighted": without_rows("It is a pair, which the check of weights passes to every subject."),
    "compare": of_rows(
        partial(hebbpca.compare, n_components=3, solvers=["lanczos"]),
        lambda result: result["lanczos"].model.explained_variance_[1:],
    ),
    "save": without_rows("The check of storing calls it for every estimator."),
    "load": without_rows("The check of storing calls it for every estimator."),
    "decomposition.PCA": estimator(decomposition.PCA(3)),
    "decomposition.IncrementalPCA": estimator(decomposition.IncrementalPCA(3)),
    "decomposition.TruncatedSVD": estimator(
        decomposition.TruncatedSVD(3), constant_column=NOT_CENTRED
    ),
    "decomposition.KernelPCA": estimator(
        decomposition.KernelPCA(3, kernel="rbf", gamma=0.3), huge_column=Reports("gamma")
    ),
    "decomposition.KernelPCA, linear": estimator(
        decomposition.KernelPCA(3), huge_column=Reports("far larger than the rest")
    ),
    "linalg.svd": of_rows(
        partial(linalg.svd, k=3), lambda result: result.S[1:], constant_column=NOT_CENTRED
    ),
    "linalg.eigh": eigh(),
    "analysis.loadings": of_a_model(
        lambda model, X: np.abs(np.asarray(analysis.loadings(model)))[1:6], names=READS_A_MODEL
    ),
    "analysis.varimax": of_a_model(
        lambda model, X: np.abs(np.asarray(analysis.varimax(model).loadings))[1:6],
        names=READS_A_MODEL,
    ),
    "analysis.promax": of_a_model(
        lambda model, X: np.abs(np.asarray(analysis.promax(model).loadings))[1:6],
        huge_column=Reports("scale=True"),
        names=READS_A_MODEL,
    ),
    "analysis.Monitor": estimator(
        analysis.Monitor(HebbianPCA(3)), lambda monitor, X: np.c_[monitor.distances(X)[:2]]
    ),
    "analysis.outliers": of_a_model(
        lambda model, X: np.c_[analysis.outliers(model, X, reference=X)[:2]]
    ),
    "analysis.parallel_analysis": of_rows(
        partial(analysis.parallel_analysis, n_shuffles=3), lambda result: result.eigenvalues[:3]
    ),
    "analysis.cross_validation": of_rows(
        partial(analysis.cross_validation, max_components=5, n_folds=2),
        lambda result: result.errors,
        gaps=barely_moved_by_gaps,
    ),
    "fields.eofs": of_rows(
        lambda X: fields.eofs(xr.DataArray(X, dims=("time", "cell")), 3, weights=None),
        lambda result: np.abs(result.scores.values[:, 1:]),
        weights=weighs_cells,
        gaps=barely_moved_by_gaps,
    ),
    "plot.scores": of_a_model(drawn(plot.scores)),
    "plot.biplot": of_a_model(drawn(plot.biplot)),
    "plot.outliers": of_a_model(
        lambda model, X: drawn(partial(plot.outliers, reference=X))(model, X)
    ),
    "plot.spectrum": without_rows(READS_A_MODEL),
    "plot.components": without_rows(READS_A_MODEL),
    "plot.convergence": without_rows(READS_A_MODEL),
    "plot.weights": without_rows("It draws a rule's history."),
    "plot.comparison": without_rows(READS_A_MODEL),
    "plot.learning_curves": without_rows(READS_A_MODEL),
    "cells.CountPCA": estimator(
        cells.CountPCA(3),
        selections=chooses_genes(lambda adata, genes: cells.CountPCA(2, genes=genes).fit(adata)),
    ),
    "cells.CountPCA, with covariates": estimator(
        cells.CountPCA(3, regress_out=Y[:, 0], scale=True, max_value=1.5),
        lambda model, X: np.abs(model.transform(X, regress_out=Y[:, 0]))[:, 1:],
        weights="Its covariate has an entry for each row. The plain row covers weights.",
    ),
    "cells.CountPCA, Pearson": counts(cells.CountPCA(3, normalize="pearson")),
    "cells.CountPCA, choosing genes": counts(
        cells.CountPCA(3, n_top_genes=5, flavor="pearson_residuals", normalize=True, log1p=True)
    ),
    "cells.pca": Subject(
        annotated,
        lambda adata, X: np.abs(adata.obsm["X_pca"])[:, 1:],
        weights="An AnnData holds no weights.",
        names="It returns a CountPCA, whose row covers names.",
        storing="It returns a CountPCA, whose row covers storing.",
        selections=chooses_genes(lambda adata, genes: cells.pca(adata, 2, mask_var=genes)),
        failure=leaves_the_anndata_as_it_was,
    ),
    "genotypes.GenotypePCA": estimator(
        GenotypePCA(3),
        huge_column=Reports("A dosage lies between 0 and 2"),
        constant_column=ignores_a_fixed_variant,
        gaps=takes_gaps(),
        selections=chooses_people_and_variants,
    ),
    "rules.Perceptron": learning_rule(learning_rules.Perceptron),
    "rules.Hebb": learning_rule(learning_rules.Hebb),
    "rules.Oja": learning_rule(learning_rules.Oja),
    "rules.Sanger": learning_rule(learning_rules.Sanger),
    "linear.LinearAutoencoder": estimator(linear.LinearAutoencoder(3)),
    "linear.LinearAutoencoder, trained": estimator(
        linear.LinearAutoencoder(3, solver="alternating"),
        lambda model, X: model.reconstruction_error(X),
    ),
    "linear.ReducedRankRegression": estimator(linear.ReducedRankRegression(1), predictions),
    "linear.LossLandscape": of_rows(linear.LossLandscape, lambda loss: loss.eigenvalues[1:6]),
    "linear.collapse": without_rows("It multiplies a network's weights, and reads no rows."),
    "network.MLPRegressor": net(network.MLPRegressor, predictions),
    "network.MLPClassifier": net(
        network.MLPClassifier, lambda model, X: model.predict_proba(X), y=lambda y: y[:, 0] > 1.8
    ),
    "network.Autoencoder": net(
        network.Autoencoder,
        lambda model, X: model.transform(X),
        huge_column="That column is its target too, and by definition makes up all of its loss.",
    ),
    "network.bias_variance": Subject(
        lambda X, y: network.bias_variance(
            linear.ReducedRankRegression(), (X, y), (X, y), n_rounds=2
        ),
        lambda result, X: [result.bias_squared, result.variance],
        **dict.fromkeys(
            ("weights", "names", "changed_file"), "It only resamples rows for the user's estimator."
        ),
        failure=NO_STATE,
    ),
}
