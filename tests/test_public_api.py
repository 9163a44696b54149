"""Every name and signature here is a promise to programs already written."""

import inspect

import pytest

import hebbpca
from hebbpca import (
    HebbianPCA,
    StreamingPCA,
    analysis,
    cells,
    decomposition,
    fields,
    linalg,
    plot,
    rules,
)
from hebbpca.genotypes import GenotypePCA

FITTING = "(self, X, y=None, sample_weight=None)"
SIGNATURES = [
    (
        HebbianPCA,
        "(n_components=None, *, solver='auto', tol=None, max_iter=None, step='adaptive', "
        "learning_rate=None, init=None, whiten=False, center=True, scale=False, clip=None, "
        "missing='raise', gap_rank=None, n_threads=None, random_state=0, verbose=False)",
    ),
    (HebbianPCA.impute, "(self, X, *, out=None)"),
    (
        StreamingPCA,
        "(n_components, *, solver='auto', half_life=None, whiten=False, center=True, scale=False, "
        "missing='raise', n_threads=None, random_state=0, verbose=False)",
    ),
    (StreamingPCA.partial_fit, FITTING),
    (StreamingPCA.merge, "(self, other)"),
    *(
        (getattr(estimator, method), signature)
        for estimator in (HebbianPCA, StreamingPCA)
        for method, signature in {
            "fit": FITTING,
            "fit_transform": FITTING,
            "transform": "(self, X, *, out=None)",
            "transform_batches": "(self, X)",
            "inverse_transform": "(self, X)",
            "reconstruction_error": "(self, X)",
            "score": "(self, X, y=None)",
            "score_samples": "(self, X)",
            "get_covariance": "(self)",
            "get_precision": "(self)",
        }.items()
    ),
    (
        hebbpca.RobustPCA,
        "(n_components=2, *, support_fraction=0.75, scale=False, whiten=False, tol=None, "
        "n_threads=None, random_state=0)",
    ),
    *(
        (function, "(A, k, *, tol=None, max_iter=None, random_state=0, n_threads=None)")
        for function in (linalg.svd, linalg.eigh)
    ),
    (hebbpca.save, "(model, path)"),
    (hebbpca.load, "(path)"),
    (
        hebbpca.compare,
        "(X, n_components, *, solvers=('hebb', 'oja', 'sanger', 'lanczos', 'exact'), "
        "sample_weight=None, **options)",
    ),
    (hebbpca.Weighted, "(X, weights)"),
    (
        cells.CountPCA,
        "(n_components=50, *, genes=None, n_top_genes=None, flavor=None, batch_key=None, "
        "normalize=False, theta=100, log1p=False, regress_out=None, scale=False, max_value=None, "
        "zero_center=True, layer=None, solver='auto', tol=None, max_iter=None, n_threads=None, "
        "random_state=0, verbose=None)",
    ),
    (cells.CountPCA.transform, "(self, X, *, regress_out=None)"),
    (
        cells.pca,
        "(adata, n_comps=None, *, layer=None, mask_var=Ellipsis, key_added=None, "
        "use_highly_variable=None, dtype='float32', copy=False, svd_solver=None, chunked=False, "
        "chunk_size=None, return_info=False, **options)",
    ),
    (rules.Perceptron, "(weights)"),
    (rules.Sanger.forward, "(self, X)"),
    (rules.Sanger.gradient, "(self, X)"),
    (rules.Sanger.eigenvalues, "(self, X)"),
    (rules.Sanger.update, "(self, X, learning_rate=0.01, *, step='normalized')"),
    (
        rules.Sanger.train,
        "(self, X, n_steps, learning_rate=0.01, *, step='normalized', batch_size=None)",
    ),
    (plot.convergence, "(model, *, show='eigenvalues', exact=None, ax=None)"),
    (plot.components, "(model, shape=None, *, fig=None)"),
    (plot.weights, "(history, *, fig=None)"),
    (plot.spectrum, "(model, *, ax=None)"),
    (plot.comparison, "(result, *, ax=None)"),
    (plot.scores, "(model, X, *, components=(0, 1), color=None, ax=None)"),
    (plot.biplot, "(model, X, *, components=(0, 1), color=None, n_arrows=15, ax=None)"),
    (plot.outliers, "(model, X, *, level=0.99, reference=None, sample_weight=None, ax=None)"),
    (
        GenotypePCA,
        "(n_components=10, *, min_maf=0, max_missing=1, founders_only=True, n_autosomes=22, "
        "solver='auto', tol=1e-05, max_iter=2000, n_threads=None, random_state=0, verbose=None)",
    ),
    (GenotypePCA.fit, "(self, X, y=None, *, people=None, variants=None)"),
    (GenotypePCA.fit_transform, "(self, X, y=None, *, people=None, variants=None)"),
    (
        GenotypePCA.transform,
        "(self, X, *, people=None, missing='least_squares', correct_shrinkage=False)",
    ),
    (GenotypePCA.to_plink, "(self, prefix, X=None)"),
    (fields.eofs, "(data, k, *, dim='time', weights='area', **options)"),
    (
        analysis.cross_validation,
        "(X, *, max_components=64, n_folds=5, n_threads=None, random_state=0)",
    ),
    (analysis.loadings, "(model)"),
    (analysis.varimax, "(model, *, normalize=True)"),
    (analysis.Monitor, "(model, *, level=0.99, n_folds=10)"),
    (analysis.Monitor.fit, FITTING),
    (analysis.Monitor.distances, "(self, X)"),
    (analysis.Monitor.contributions, "(self, X, *, distance='both')"),
    (analysis.promax, "(model, *, power=4)"),
    (analysis.outliers, "(model, X, *, level=0.99, reference=None, sample_weight=None)"),
    (
        analysis.parallel_analysis,
        "(X, *, scale=True, quantile=0.95, n_shuffles=100, missing='raise', n_threads=None, "
        "random_state=0)",
    ),
]


@pytest.mark.parametrize(("function", "expected"), SIGNATURES)
def test_signatures(function, expected):
    parameters = inspect.signature(function).parameters.values()
    assert str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters])) == expected


def test_names():
    assert hebbpca.__all__ == [
        "HebbianPCA",
        "RobustPCA",
        "StreamingPCA",
        "Weighted",
        "compare",
        "load",
        "save",
    ]
    assert rules.__all__ == ["Hebb", "Oja", "Perceptron", "Sanger"]
    assert decomposition.__all__ == ["PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD"]
    assert analysis.__all__ == [
        "Monitor",
        "cross_validation",
        "loadings",
        "outliers",
        "parallel_analysis",
        "promax",
        "varimax",
    ]
    assert linalg.__all__ == ["eigh", "svd"]
    assert fields.__all__ == ["eofs"]
    assert cells.__all__ == ["CountPCA", "pca"]
    assert plot.__all__ == [
        "biplot",
        "comparison",
        "components",
        "convergence",
        "learning_curves",
        "outliers",
        "scores",
        "spectrum",
        "weights",
    ]
