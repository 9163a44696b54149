"""How strongly each column goes with each component."""

from typing import Any

import numpy as np

from hebbpca._common.extras import needs_extra
from hebbpca._common.types import AnyArray, Array
from hebbpca.analysis._fitted import check_model, column_names, component_variances


def loadings(model: Any) -> AnyArray:
    """Each component times its standard deviation, vⱼ√λⱼ.

    With `scale=True`, these are the correlations of the columns with the scores.

    Returns
    -------
    array of shape (n_features, n_components)
        If the model has column names, a pandas DataFrame with those as its index, and the
        columns PC1, PC2, …

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from hebbpca import HebbianPCA
    >>> pca = HebbianPCA(2, scale=True).fit(load_iris(as_frame=True).data)
    >>> print(loadings(pca).loc["petal length (cm)", "PC1"].round(2))
    0.99
    """
    return labelled(loading_matrix(model), column_names(model), "PC")


def loading_matrix(model: Any) -> Array:
    check_model(model)
    deviations = np.sqrt(component_variances(model))
    matrix: Array = np.asarray(model.components_).T * deviations
    # With gaps, a column that is divided by the deviation of its values has no variance of 1.
    variances = getattr(model, "_column_variances", None)
    if variances is not None and isinstance(model.scale, bool | np.bool_) and model.scale:
        matrix /= np.sqrt(np.where(variances > 0, variances, 1))[:, None]
    return matrix


def labelled(matrix: Array, names: Any, prefix: str) -> AnyArray:
    """A table with a row for each name and numbered columns; with no names, the bare matrix."""
    if names is None:
        return matrix
    with needs_extra("analysis"):
        import pandas as pd
    return pd.DataFrame(matrix, names, [f"{prefix}{j + 1}" for j in range(matrix.shape[1])])
