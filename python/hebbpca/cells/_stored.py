"""How CountPCA's private attributes are stored. An older model lacks the newer keys."""

from functools import partial
from typing import Any

from hebbpca._pca.estimator import HebbianPCA
from hebbpca._storage import Record, Stored
from hebbpca._storage.model import restored
from hebbpca.cells._pearson import Pearson
from hebbpca.cells._regression import Covariate, Regression

_PEARSON = Record(Pearson, "theta", "shares", "bound")
_COVARIATE = Record(Covariate, "name", "levels", "centre", "spread", "differs_from_obs")
_REGRESSION = Record(Regression, "covariates", "coefficients", "relations")


def _export_regression(regression: Regression) -> dict[str, Any]:
    covariates = list(map(_COVARIATE.export, regression.covariates))
    return _REGRESSION.export(regression) | {"covariates": covariates}


def _restore_regression(stored: dict[str, Any]) -> Regression:
    covariates = list(map(_COVARIATE.restore, stored["covariates"]))
    return _REGRESSION.restore(stored | {"covariates": covariates})


STORED_FIELDS = (
    Stored("pca", "_pca", HebbianPCA.__getstate__, partial(restored, HebbianPCA)),
    Stored("takes_log", "_takes_log"),
    Stored("gene_totals", "_gene_totals"),
    Stored("pearson", "_pearson", _PEARSON.export, _PEARSON.restore),
    Stored("regression", "_regression", _export_regression, _restore_regression),
)
