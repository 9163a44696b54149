"""The weight of each cell of a field: the user's, or the root of its area."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.types import Array
from hebbpca._common.warn import warn

# The spellings that the CF conventions allow for units, and names that files without any use
_UNITS = {
    axis: {f"degree{s}{ending}" for s in ("", "s") for ending in (f"_{way}", f"_{way[0]}", way[0])}
    for axis, way in (("latitude", "north"), ("longitude", "east"))
}
_NAMES = {"latitude": ("lat", "latitude"), "longitude": ("lon", "longitude")}

_REMEDY = "Pass weights=np.sqrt(cell_area) as a DataArray, or weights=None for equal weights."


def cell_weights(weights: Any, grid: Any, dim: Hashable) -> Array:
    """A weight or NaN for each cell of `grid`, which is one step of the field, in C order."""
    if weights is None:
        return np.ones(grid.size)
    is_area = isinstance(weights, str) and weights == "area"
    variable = _root_of_area(grid) if is_area else _matched(weights, grid, dim)
    by_cell = variable.set_dims(dict(grid.sizes)).transpose(*grid.dims)
    values: Array = by_cell.to_numpy().astype(np.float64).ravel()
    if (unusable := (values < 0) | np.isinf(values)).any():
        raise ValueError(f"weights must be finite and not negative; got {values[unusable][0]}.")
    return values


def _matched(weights: Any, grid: Any, dim: Hashable) -> Any:
    """The user's weights, in the order of the grid's coordinates."""
    if not is_a(weights, "xarray", "DataArray") or weights.dtype.kind not in "biuf":
        shown = repr(weights) if isinstance(weights, str) else f"a {type(weights).__name__}"
        raise ValueError(f"weights must be 'area', None or a DataArray of numbers; got {shown}.")
    if not set(weights.dims) <= set(grid.dims):
        raise ValueError(
            f"weights has the dimensions {weights.dims}, and the field's cells have {grid.dims}. "
            f"A cell has one weight, for all of {dim!r}."
        )
    return weights.reindex_like(grid).variable


def _root_of_area(grid: Any) -> Any:
    latitude = _coordinate(grid, "latitude")
    if latitude is None:
        raise ValueError(
            f"weights='area' needs the latitude, and none of the coordinates {list(grid.coords)} "
            "has the standard_name 'latitude', the units 'degrees_north' or the name 'lat'. "
            + _REMEDY
        )
    is_in_radians = _attribute(latitude, "units").startswith("rad")
    degrees = latitude.variable.to_base_variable().astype(np.float64)
    degrees = np.degrees(degrees) if is_in_radians else degrees
    if (farthest := float(abs(degrees).max())) > 90.001:
        raise ValueError(
            f"The latitude {latitude.name!r} reaches {farthest:g} degrees, past the pole. {_REMEDY}"
        )
    along = _dimensions_of_change(latitude)
    if len(along) > 1 or along & _dimensions_of_change(_coordinate(grid, "longitude")):
        warn(
            f"The latitude {latitude.name!r} is not an axis of the grid, so cos(latitude) may not "
            f"be a cell's area: it is not on a curvilinear or unstructured grid. {_REMEDY}"
        )
    return np.sqrt(np.cos(np.radians(degrees.clip(-90, 90))))


def _coordinate(grid: Any, axis: str) -> Any:
    """On a rotated grid, the areas follow the grid's own latitude, so that is looked for first."""
    # A staggered grid has several, and a selection can leave one behind as a scalar.
    every = sorted(grid.coords.values(), key=lambda found: found.ndim == 0)
    candidates = [
        *(found for found in every if _attribute(found, "standard_name") == f"grid_{axis}"),
        *(found for found in every if _attribute(found, "standard_name") == axis),
        *(found for found in every if _attribute(found, "units") in _UNITS[axis]),
        *(found for found in every if str(found.name).lower() in _NAMES[axis]),
    ]
    return candidates[0] if candidates else None


def _attribute(coordinate: Any, name: str) -> str:
    return str(coordinate.attrs.get(name, "")).strip().lower()


def _dimensions_of_change(coordinate: Any) -> set[Hashable]:
    if coordinate is None:
        return set()
    values = coordinate.variable.to_base_variable()
    return {dim for dim in values.dims if (values.max(dim) > values.min(dim)).any()}
