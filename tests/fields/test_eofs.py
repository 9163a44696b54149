"""EOFs of gridded fields, with the `eofs` package and NumPy's SVD as the oracles."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from eofs.examples import example_data_path
from eofs.standard import Eof
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context

from hebbpca.fields import eofs

pytestmark = pytest.mark.unsanitized


def made_field():
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(-90, 90, 7), np.arange(0.0, 360, 40)
    series = rng.standard_normal((80, 3)) * [4, 2, 1]
    values = 280 + series @ rng.standard_normal((3, 63)) + rng.normal(0, 0.3, (80, 63))
    coords = {"time": np.arange(80), "lat": lat, "lon": lon}
    field = xr.DataArray(values.reshape(80, 7, 9), coords, attrs={"units": "K"})
    field[:, 2:4, 3:6] = np.nan
    return field


FIELD = made_field()
AREA = np.sqrt(np.cos(np.radians(FIELD.lat)))


def by_svd(field, weights, k):
    """The variances, the scores and the patterns."""
    anomalies = field - field.mean("time")
    rows = (anomalies * weights).fillna(0).to_numpy().reshape(len(field), -1)
    U, S, Vh = np.linalg.svd(rows, full_matrices=False)
    signs = np.sign(Vh[np.arange(k), abs(Vh[:k]).argmax(axis=1)])
    scores = U[:, :k] * signs * (len(rows) - 1) ** 0.5
    patterns = np.tensordot(scores.T, anomalies, 1) / (len(rows) - 1)
    return S[:k] ** 2 / (len(rows) - 1), scores, patterns


def assert_matches(result, expected, tol=1e-6):
    variances, scores, patterns = expected
    assert_allclose(result.variance, variances, tol)
    assert_allclose(result.scores, scores, atol=10 * tol)
    assert_allclose(result.patterns, patterns, atol=10 * tol)


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
@pytest.mark.parametrize(("file", "name"), [("hgt_djf.nc", "z"), ("sst_ndjfm_anom.nc", "sst")])
def test_real_fields_in_float32_match_the_eofs_package(file, name, solver):
    """Winter heights at 500 hPa reach the pole, and the Pacific's temperatures have land."""
    field = xr.load_dataset(example_data_path(file), decode_times=False)[name].astype(np.float32)
    field[..., -3:, 4:9] = np.nan
    weights = np.sqrt(np.cos(np.radians(field.latitude.to_numpy().astype(float))))[:, None]
    peer = Eof(field.to_numpy().astype(float), weights)
    result = eofs(field, 5, solver=solver)

    signs = np.sign((result.scores.to_numpy() * peer.pcs(1, 5)).sum(axis=0))
    patterns = np.ma.filled(peer.eofsAsCovariance(5), np.nan)
    assert {variable.dtype for variable in result.values()} == {np.dtype(np.float32)}
    assert_allclose(result.variance, peer.eigenvalues(5), 1e-5)
    assert_allclose(result.variance_ratio, peer.varianceFraction(5), 1e-5)
    assert_allclose(result.variance_error, peer.northTest(5), 1e-5)
    assert_allclose(result.scores * signs, peer.pcs(1, 5), atol=2e-3)
    signed = result.patterns * xr.DataArray(signs, dims="mode")
    assert_allclose(signed, patterns, atol=1e-3 * np.nanmax(abs(patterns)))


@pytest.mark.parametrize(
    "hold",
    [
        lambda field: field,
        lambda field: field.transpose("lon", "time", "lat").copy(),
        lambda field: field.copy(data=np.asfortranarray(field)),
        lambda field: field.astype(">f8"),
        lambda field: field.chunk(time=30),
        lambda field: field.chunk(lat=3, lon=5),
    ],
)
def test_a_field_may_be_held_in_any_way(hold):
    field = hold(FIELD)
    with config_context(transform_output="pandas"):
        result = eofs(field, 3)
    assert result.patterns.dims == ("mode", *(dim for dim in field.dims if dim != "time"))
    assert result.patterns.units == "K"
    assert_matches(result.transpose("time", "mode", "lat", "lon"), by_svd(FIELD, AREA, 3))
    xr.testing.assert_identical(field.compute(), hold(made_field()).compute())


def test_a_field_on_dask_is_never_whole_in_memory():
    sizes = []

    def note(block):
        sizes.append(len(block))
        return block

    field = FIELD.copy(data=da.from_array(FIELD.data, (20, -1, -1)).map_blocks(note, dtype=float))
    assert not eofs(field, 2).chunks
    assert max(sizes) == 20


@pytest.mark.parametrize(
    ("name", "factor", "attrs"),
    [
        ("Latitude", 1, {}),
        ("y", 1, {"units": "degrees_N"}),
        ("y", np.pi / 180, {"standard_name": "latitude", "units": "radians"}),
        ("rlat", 1, {"standard_name": "grid_latitude"}),
    ],
)
def test_the_latitude_is_found_by_the_cf_conventions(name, factor, attrs):
    field = FIELD.rename(lat=name, time="month")
    field = field.assign_coords({name: (name, (FIELD.lat.data * factor).astype("f4"), attrs)})
    assert_matches(eofs(field, 3, dim="month"), by_svd(FIELD, AREA, 3), 1e-5)


def test_a_latitude_that_is_no_axis_is_doubted():
    lat, lon = xr.broadcast(FIELD.lat, FIELD.lon)
    plain = xr.DataArray(FIELD.data, dims=("time", "y", "x"))
    assert_matches(eofs(plain.assign_coords(lat=(("y", "x"), lat.data)), 3), by_svd(FIELD, AREA, 3))
    with pytest.warns(UserWarning, match="curvilinear"):
        eofs(plain.assign_coords(lat=(("y", "x"), (lat * lon / 360).data)), 3)
    with pytest.warns(UserWarning, match="unstructured"):
        eofs(FIELD.stack(cell=["lat", "lon"]), 3)


@pytest.mark.parametrize("solver", ["exact", "lanczos"])
def test_cells_of_weight_zero_have_patterns_and_no_say(solver):
    is_counted = FIELD.lon < 200
    units = xr.where(is_counted, 1, 1e12)
    weights = (AREA * is_counted).where(FIELD[0].notnull()).sortby("lat", ascending=False)
    result = eofs(FIELD * units, 3, weights=weights, solver=solver)
    result["patterns"] = result.patterns / units
    assert_matches(result, by_svd(FIELD, AREA * is_counted, 3))


def test_no_weights_standardized_cells_and_a_share():
    assert_matches(eofs(FIELD, 3, weights=None), by_svd(FIELD, 1, 3))
    deviations = FIELD.fillna(0).std("time", ddof=1)
    assert_matches(eofs(FIELD, 3, scale=True), by_svd(FIELD, AREA / deviations, 3))
    first = float(eofs(FIELD, 1).variance_ratio[0])
    assert_array_equal(eofs(FIELD, first + 0.01).mode, [0, 1])


@pytest.mark.parametrize("hold", [lambda field: field, lambda field: field.chunk(time=40)])
@pytest.mark.parametrize("weights", [AREA, AREA * (FIELD.lon < 200)])
def test_scattered_gaps_leave_the_modes_as_they_were(hold, weights):
    is_clear = np.random.default_rng(1).random(FIELD.shape) > 0.25
    result = eofs(hold(FIELD.where(is_clear).astype(np.float32)), 3, weights=weights)
    variances, scores, patterns = by_svd(FIELD, weights, 3)
    assert_allclose(result.variance, variances, 0.05)
    assert_allclose(result.scores, scores, atol=0.3)
    assert_allclose(result.patterns, patterns, atol=0.25)


def test_a_constant_field_has_no_variance():
    with pytest.warns(RuntimeWarning, match="no variance"):
        result = eofs(xr.ones_like(FIELD), 2)
    assert not any(variable.any() for variable in result.values())


@pytest.mark.parametrize(
    ("field", "options", "cause"),
    [
        (FIELD.to_dataset(name="t"), {}, "got a Dataset"),
        (FIELD.data, {}, "got a ndarray"),
        (FIELD, {"dim": "year"}, r"no dimension 'year'.*'time', 'lat', 'lon'"),
        (FIELD[:, 0, 0], {}, "needs cells"),
        (FIELD[:0], {}, "'time': 0"),
        (FIELD[:2], {}, "more than n_samples=2"),
        (FIELD.rename(lon="mode"), {}, "'mode'.*Rename"),
        (FIELD.rename(lat="y"), {}, "needs the latitude.*weights=None"),
        (FIELD.assign_coords(lat=FIELD.lat + 90), {}, "reaches 180 degrees"),
        (FIELD, {"weights": "cos"}, "got 'cos'"),
        (FIELD, {"weights": AREA.data}, "got a ndarray"),
        (FIELD, {"weights": -AREA}, "not negative"),
        (FIELD, {"weights": 0 * AREA}, "No cell"),
        (FIELD, {"weights": AREA[1:]}, r"NaN in 9 cell\(s\)"),
        (FIELD, {"weights": FIELD}, "one weight, for all of 'time'"),
        (FIELD, {"whiten": False}, "takes no whiten"),
        (FIELD, {"scale": np.ones(63)}, "True or False"),
        (FIELD * np.nan, {}, "no values"),
        (FIELD.where(FIELD.time != 5, np.inf), {}, r"(?s)row 5.*a row for each 'time'"),
        (FIELD.astype(complex), {}, "(?i)complex"),
    ],
)
def test_bad_input_is_refused_by_its_cause(field, options, cause):
    with pytest.raises(ValueError, match=cause):
        eofs(field, 3, **options)
