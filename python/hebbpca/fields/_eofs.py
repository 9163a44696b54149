"""A field as rows for `HebbianPCA`, and its answer back on the grid."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a, needs_extra
from hebbpca._common.parameters import check_flag
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import open_rows
from hebbpca.fields._weights import cell_weights

# A cell of weight 0 is given this share of a typical cell's weighted deviation. It then adds 1e-16
# of that cell's variance, which is nothing, and its pattern is still found to half of the digits.
_NEGLIGIBLE = 1e-8

_RESULTS = ("mode", "scores", "patterns", "variance", "variance_ratio", "variance_error")


def eofs(
    data: Any,
    k: int | float | None,
    *,
    dim: Hashable = "time",
    weights: Any = "area",
    **options: Any,
) -> Any:
    """The leading empirical orthogonal functions of a field.

    Parameters
    ----------
    data : xarray.DataArray
        In memory or on Dask. Each combination of the dimensions other than `dim` is a cell. NaN is
        a gap, and a cell that has no values, such as land in an ocean field, takes no part.
    k : int, float or None
        The number of modes, the share of the variance that they are to explain, or None for all.
    dim : str
        The dimension along which the field varies.
    weights : "area", None or xarray.DataArray
        What each cell's anomalies are multiplied by. "area" is √cos(latitude). Zeros are allowed.
    **options
        Those of `HebbianPCA`. Here `missing` is "model" by default, and `scale=True` standardizes
        each cell before it is weighted.

    Returns
    -------
    xarray.Dataset
        Along `mode`, which counts from 0: `scores`, the time series, with unit variance;
        `patterns`, the unweighted field's covariance with them; the weighted field's `variance`
        and `variance_ratio`; and `variance_error`, North's estimate of the sampling error.
    """
    with needs_extra("fields"):
        import xarray as xr
    _check_field(data, dim)
    if fixed := options.keys() & {"n_components", "whiten"}:
        raise ValueError(
            f"eofs takes no {fixed.pop()}: k is the number of modes, and scores have unit variance."
        )
    field = data.transpose(dim, *_outermost_first(data, dim))
    grid = field.isel({dim: 0}, drop=True)
    standardizes = check_flag("scale", options.pop("scale", False))
    by_cell, rows = cell_weights(weights, grid, dim), _as_rows(field)
    model = HebbianPCA(k, whiten=True, missing=options.pop("missing", "model"), **options)
    model.set_output(transform="default")
    try:
        model.scale = _divisors(rows, by_cell, standardizes, model.n_threads)
        model.fit(rows)
    except ValueError as error:
        error.add_note(
            f"X is the field, with a row for each {dim!r} and a column for each of the cells, "
            f"which run through {dict(grid.sizes)} with the last dimension fastest."
        )
        raise
    if model.solver_ != "em":  # no gap needs the model, and the plain projection is faster
        model.missing = "mean"
    scores = np.asarray(model.transform(rows))

    variance = model.explained_variance_
    patterns = model.components_ * model.scale_.astype(np.float64) * np.sqrt(variance)[:, None]
    patterns = np.where(model._has_values(), patterns, np.nan).astype(scores.dtype)
    units = {"units": data.attrs["units"]} if "units" in data.attrs else {}
    maps = xr.Variable(("mode", *grid.dims), patterns.reshape(-1, *grid.shape), units)
    result = xr.Dataset(
        {
            "scores": ((dim, "mode"), scores),
            "patterns": maps.transpose("mode", *(d for d in data.dims if d != dim)),
            "variance": ("mode", variance),
            "variance_ratio": ("mode", model.explained_variance_ratio_),
            "variance_error": ("mode", variance * (2 / len(scores)) ** 0.5),
        },
        data.coords,
    )
    return result.assign_coords(mode=np.arange(len(variance)))


def _check_field(data: Any, dim: Hashable) -> None:
    if not is_a(data, "xarray", "DataArray"):
        raise ValueError(
            f"data must be an xarray DataArray; got a {type(data).__name__}. From a Dataset, pass "
            "one variable, data[name]; from an array, xr.DataArray(data, dims=…, coords=…)."
        )
    if dim not in data.dims:
        raise ValueError(f"data has no dimension {dim!r}. Pass one of {data.dims} as dim.")
    if data.ndim < 2 or data.size == 0:
        raise ValueError(f"data needs cells as well as {dim!r}; its sizes are {dict(data.sizes)}.")
    if taken := [name for name in _RESULTS if name in data.dims or name in data.coords]:
        raise ValueError(f"data has a coordinate {taken[0]!r}, as the result does. Rename it.")


def _outermost_first(data: Any, dim: Hashable) -> list[Hashable]:
    """The cells' dimensions in their order in memory, so that flattening them copies nothing."""
    strides = dict(zip(data.dims, getattr(data.data, "strides", ()), strict=False))
    return sorted((d for d in data.dims if d != dim), key=lambda d: -abs(strides.get(d, 0)))


def _as_rows(field: Any) -> AnyArray:
    values = field.data
    if field.chunks and max(values.numblocks[1:]) > 1:  # a chunk must hold whole maps
        values = values.rechunk(("auto", *values.shape[1:]))
    return values.reshape(values.shape[0], -1)


def _divisors(rows: AnyArray, weights: Array, standardizes: bool, n_threads: int | None) -> Array:
    """`HebbianPCA`'s `scale`. Only standardizing, or a weight near 0 or NaN, takes a pass."""
    if not standardizes and weights.min() > 0.1 * _NEGLIGIBLE * weights.max():
        return 1 / weights
    opened = open_rows(rows, n_threads=thread_count(n_threads), gaps=True)
    moments = opened.moments(Decoding(has_gaps=True))
    seen = Standardization.of(
        moments, moments.weight - 1, center=True, scale=True, dtype=opened.dtype
    )
    if (n_lacking := np.count_nonzero(np.isnan(weights) & (seen.observed > 0))) > 0:
        raise ValueError(
            f"weights are NaN in {n_lacking} cell(s) that have values, or their coordinates do not "
            "match the field's there. Use 0 for a cell that should not count."
        )
    deviations, weights = seen.scale, np.nan_to_num(weights)
    weighted = weights if standardizes else weights * deviations
    counted = weighted[(weights > 0) & seen.takes_part]
    if not counted.size:
        raise ValueError("No cell that has a weight above 0 varies.")
    return np.asarray(deviations / np.maximum(weighted, _NEGLIGIBLE * np.median(counted)))
