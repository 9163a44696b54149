"""The array API source. PyTorch and CuPy run where they are installed, on a GPU if there is one."""

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._gpu import array_api as device
from hebbpca._rows.opening import to_host
from oracles import B, assert_matches, decaying, reference
from routes import on_device

X = decaying(3000, 300, 0.8)


def torch_on(place):
    torch = pytest.importorskip("torch")
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return lambda rows: torch.asarray(rows, device=place)


@pytest.fixture(params=["strict", "torch cpu", "torch cuda", "cupy"])
def upload(request):
    if request.param == "cupy":
        return pytest.importorskip("cupy").asarray
    return on_device if request.param == "strict" else torch_on(request.param.split()[1])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("offset", [-1, 1e3])
@pytest.mark.parametrize("solver", ["lanczos", "exact"])
def test_results_are_right_and_stay_on_the_device(upload, dtype, offset, solver, monkeypatch):
    monkeypatch.setattr(device, "_TILE_ROWS", 700)
    monkeypatch.setattr(device, "_FLOAT64_FLOPS", 1e9)  # so that float32 is worth using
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


@pytest.mark.parametrize("solver", ["exact", "block"])
def test_partial_fit(upload, solver):
    model = StreamingPCA(4, solver=solver)
    for rows in (X[:3], X[3:1000], X[1000:]):
        model.partial_fit(upload(rows))
    assert_allclose(model.explained_variance_, reference(X).values[:4], rtol=1e-4)


def test_only_thin_blocks_cross(monkeypatch):
    sizes, download = [], device.download
    monkeypatch.setattr(device, "download", lambda a: sizes.append(a.size) or download(a))
    HebbianPCA(4, solver="lanczos").fit_transform(on_device(X))
    assert 0 < max(sizes) < X.size / 10


def test_products_that_round_their_operands_are_not_trusted(monkeypatch):
    array_type = type(array_api_strict.eye(1))
    exact = array_type.__matmul__

    def as_tf32(a):
        if a.dtype != array_api_strict.float32:
            return a
        return on_device((to_host(a).view("u4") & 0xFFFFE000).view("f4"))

    monkeypatch.setattr(array_type, "__matmul__", lambda a, b: exact(as_tf32(a), as_tf32(b)))
    monkeypatch.setattr(device, "_FLOAT64_FLOPS", 1e9)
    assert_accurate(on_device)


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_tf32_and_autocast(place):
    upload, torch = torch_on(place), pytest.importorskip("torch")
    with torch.autocast(place):
        assert_accurate(upload)
    torch.set_float32_matmul_precision("high")
    try:
        assert_accurate(upload)
    finally:
        torch.set_float32_matmul_precision("highest")


def assert_accurate(upload):
    rows = X.astype(np.float32)
    model = HebbianPCA(4, solver="lanczos").fit(upload(rows))
    assert reference(rows).residuals(model, 1e-4).max() < 1e-4
    assert_allclose(to_host(model.transform(upload(rows))), model.transform(rows), atol=1e-5)


def test_bfloat16_that_needs_gradients():
    rows = torch_on("cpu")(X).bfloat16().requires_grad_()
    assert_matches(HebbianPCA(4).fit(rows), reference(rows.detach().double().numpy()), 1e-4)


def test_what_a_device_cannot_do():
    with pytest.raises(ValueError, match="solver='block'"):
        StreamingPCA(2, solver="sanger").fit(on_device(B))
    with pytest.raises(ValueError, match="real numbers"):
        HebbianPCA(2).fit(on_device(B + 1j))
