"""The array API route, which serves wherever the kernels do not."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._core import Decoding
from hebbpca._gpu import array_api, costs
from hebbpca._gpu.libraries import TorchDevice
from hebbpca._rows.opening import open_batch, to_host
from oracles import B, assert_matches, decaying, gaussian, reference

X = decaying(3000, 300, 0.8)


@pytest.fixture
def strict():
    pytest.importorskip("array_api_compat")
    xp = pytest.importorskip("array_api_strict")
    # NumPy cannot read this device, so any conversion behind our back fails.
    return lambda rows: xp.asarray(rows, device=xp.Device("device1"))


@pytest.fixture(params=["strict", "as_tensor", "cupy"])
def upload(request):
    if request.param != "cupy":
        return request.getfixturevalue(request.param)
    request.getfixturevalue("as_tensor")  # it turns the kernels off
    return pytest.importorskip("cupy").asarray


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("offset", [-1, 1e3])
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_results_are_right_and_stay_on_the_device(
    upload, as_if_large, dtype, offset, solver, monkeypatch
):
    monkeypatch.setattr(array_api, "_TILE_ELEMENTS", 700 * 300)
    monkeypatch.setattr(array_api, "_PARTS_AT_A_TIME", 3)
    rows, weights = (X + offset).astype(dtype), 1.0 + np.arange(3000) % 3
    held, truth = upload(rows), reference(rows, weights)
    model = HebbianPCA(4, solver=solver).fit(held, sample_weight=upload(weights))
    assert_matches(model, truth, 1e-4 if dtype == "f4" else 1e-8)
    assert isinstance(model.components_, np.ndarray)
    scores = model.transform(held)
    for result in (scores, model.inverse_transform(scores), model.reconstruction_error(held)):
        assert (type(result), result.device, result.dtype) == (type(held), held.device, held.dtype)
    assert_allclose(to_host(scores), truth.standardized @ model.components_.T, atol=1e-5)
    assert (to_host(held) == rows).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_near_the_origin_are_centred_after_the_product(upload, as_if_large, dtype):
    rows = (X - 0.99).astype(dtype)
    model = HebbianPCA(4, solver="lanczos").fit(upload(rows))
    assert_matches(model, reference(rows), 1e-4 if dtype == "f4" else 1e-8)


def test_few_rows_are_solved_by_their_gram_matrix(upload, monkeypatch):
    monkeypatch.setattr(array_api, "_TILE_ELEMENTS", 15 * 60_000)
    rows = gaussian(20, 60_000) * np.linspace(1, 3, 20)[:, None]
    assert_matches(HebbianPCA(3, solver="exact").fit(upload(rows)), reference(rows), 1e-8)


@pytest.mark.parametrize("fill", [(), (1, 2, 3)])
def test_moments_through_a_decoding(upload, fill):
    rows, weights = gaussian(50, 4), np.arange(50.0) % 5
    rows[::3, 1] = np.nan
    decoding = Decoding([0, 1, 3], True, fill, [-1, -1, -9], [1, 9, 9])
    found, truth = (open_batch(a, weights, 1).moments(decoding) for a in (upload(rows), rows))
    for name in ("observed", "mean", "scatter"):
        assert_allclose(getattr(found, name), getattr(truth, name), rtol=1e-12)


@pytest.mark.parametrize("solver", ["exact", "block"])
def test_partial_fit(upload, solver):
    model = StreamingPCA(4, solver=solver)
    for rows in (X[:3], X[3:1000], X[1000:]):
        model.partial_fit(upload(rows))
    assert_allclose(model.explained_variance_, reference(X).values[:4], rtol=1e-4)


def test_no_tile_is_waited_for_and_only_thin_blocks_cross(as_tensor, as_if_large, monkeypatch):
    sizes, download = [], TorchDevice.download
    monkeypatch.setattr(array_api, "_TILE_ELEMENTS", 30 * 300)
    # The host solves Lanczos's square matrix here. Which side does depends on the processor.
    monkeypatch.setattr(costs, "EIGEN_SECONDS_PER_ROW", 1.0)
    monkeypatch.setattr(
        TorchDevice, "download", lambda d, a: sizes.append(a.numel()) or download(d, a)
    )
    HebbianPCA(4, solver="lanczos").fit_transform(as_tensor(X))
    assert len(sizes) < 3000 / 30 / 2
    assert max(sizes) < X.size / 10


def test_products_that_round_their_operands_are_not_trusted(strict, as_if_large, monkeypatch):
    array_type, xp = type(strict(B)), strict(B).__array_namespace__()
    exact = array_type.__matmul__

    def as_tf32(a):
        if a.dtype != xp.float32:
            return a
        return strict((to_host(a).view("u4") & 0xFFFFE000).view("f4"))

    monkeypatch.setattr(array_type, "__matmul__", lambda a, b: exact(as_tf32(a), as_tf32(b)))
    assert_accurate(strict)


def test_tf32_and_autocast(as_tensor, as_if_large, place):
    with torch.autocast(place):
        assert_accurate(as_tensor)
    torch.set_float32_matmul_precision("high")
    try:
        assert_accurate(as_tensor)
    finally:
        torch.set_float32_matmul_precision("highest")


def assert_accurate(upload):
    rows = X.astype(np.float32)
    model = HebbianPCA(4, solver="lanczos").fit(upload(rows))
    assert reference(rows).residuals(model, 1e-4).max() < 1e-4
    assert_allclose(to_host(model.transform(upload(rows))), model.transform(rows), atol=1e-5)


def test_bfloat16_that_needs_gradients(place):
    rows = torch.tensor(X, device=place).bfloat16().requires_grad_()
    assert_matches(HebbianPCA(4).fit(rows), reference(to_host(rows.double())), 1e-4)


def test_what_a_device_cannot_do(upload):
    with pytest.raises(ValueError, match="solver='block'"):
        StreamingPCA(2, solver="sanger").fit(upload(B))
    with pytest.raises(ValueError, match="real numbers"):
        HebbianPCA(2).fit(upload(B + 1j))
