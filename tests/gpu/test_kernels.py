"""Each kernel against NumPy in float64, at sizes that fill no tile."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca._core import Decoding, Frame, Precision
from hebbpca._rows.opening import open_batch, to_host
from oracles import gaussian

pytestmark = pytest.mark.unsanitized


def relative_error(found, truth):
    return np.linalg.norm(to_host(found) - truth) / np.linalg.norm(truth)


def decoded(X, decoding):
    X = X[:, decoding.columns] if len(decoding.columns) else X
    X = np.where(np.isnan(X), decoding.fill, X) if len(decoding.fill) else X
    return X.clip(decoding.lowest, decoding.highest) if len(decoding.lowest) else X


def assert_kernels_agree(tensor, weights=None, decoding=Decoding(), count=5):  # noqa: B008
    X = decoded(to_host(tensor.double()), decoding)
    w = np.ones(len(X)) if weights is None else weights
    X_counted = np.where(w[:, None] > 0, X, X[w.argmax()])
    mean = X[w.argmax()] + np.average(X_counted - X[w.argmax()], axis=0, weights=w)
    scatter = w @ (X_counted - mean) ** 2

    batch = open_batch(tensor, weights, 1)
    assert type(batch).__name__ == "FusedBatch"
    moments = batch.moments(decoding)
    assert_allclose(moments.mean, mean, rtol=1e-14, atol=1e-14 * np.abs(X_counted).max())
    assert_allclose(moments.scatter, scatter, rtol=1e-9)
    assert_array_equal(moments.magnitude, np.abs(X_counted).max(axis=0))

    gain = np.linspace(0.5, 1, len(mean)) / np.sqrt(scatter.sum())
    frame = Frame(mean, gain, 0, decoding)
    operator, Z = batch.operator(frame), (X_counted - mean) * gain * np.sqrt(w)[:, None]
    W = gaussian(len(mean), count) * np.logspace(-6, 6, count)
    H, S, units = Z.T @ (Z @ W), Z.T @ Z, np.linalg.norm(W, axis=0)
    roundoff = operator.capabilities().float32.roundoff
    errors = np.linalg.norm(operator.hebbian(W, Precision.float32) - H, axis=0) / units
    assert errors.max() < 3 * roundoff * np.linalg.norm(S, 2)  # as the solvers take it to be
    assert relative_error(operator.hebbian(W[:, :3], Precision.float64), H[:, :3]) < 1e-13
    assert relative_error(operator.scatter(Precision.float64), S) < 1e-13
    with batch.device.active():
        assert 1e-7 < relative_error(operator.rough_square(), S) < 1e-3
    if w.all():
        outputs = to_host(batch.project(frame, W))
        assert relative_error(outputs / units, (X - mean) * gain @ W / units) < 1e-6


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "bfloat16", "float64", "bool", "uint8", "int16", "int64"]
)
def test_dtypes(for_kernels, dtype):
    X = (gaussian(33, 7) * 20 + 100).clip(0, 255) if dtype != "bool" else gaussian(33, 7) > 0
    assert_kernels_agree(
        for_kernels(X + 2**40 if dtype == "int64" else X).to(getattr(torch, dtype))
    )


@pytest.mark.parametrize(
    ("shape", "count"), [((2, 1), 1), ((131, 3), 17), ((5, 133), 4), ((3, 9), 65)]
)
def test_sizes(for_kernels, shape, count):
    assert_kernels_agree(for_kernels(gaussian(*shape)).float(), count=count)


@pytest.mark.parametrize(
    "view",
    [
        lambda X: X[:20, :12],
        lambda X: X.T[:20, :9],
        lambda X: X[1::2, 3::5],
        lambda X: X[:, :1].expand(-1, 3),
    ],
    ids=["whole loads", "by columns", "strided", "repeated"],
)
def test_strides(for_kernels, view):
    assert_kernels_agree(view(for_kernels(gaussian(40, 32)).float()))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_extreme_scales(for_kernels, scale):
    assert_kernels_agree(for_kernels(gaussian(30, 5) * scale).float())


def test_a_far_centre(for_kernels):
    assert_kernels_agree(for_kernels(gaussian(30, 5) + 1e6).float())


def test_the_whole_frame(for_kernels):
    X = gaussian(30, 9) + 1e4
    X[::4, 2] = X[0] = np.nan
    near = 1e4 + np.array([0.1, 0.2, 0.3, 0.4])
    decoding = Decoding([0, 2, 3, 8], True, near, near - 1, near + 0.5)
    assert_kernels_agree(for_kernels(X).float(), np.linspace(0.1, 9, 30), decoding)


def test_rows_of_weight_0_do_not_matter(for_kernels):
    X, weights = gaussian(30, 5) * 1e-4, np.ones(30)
    X[0], X[29], weights[[0, 29]] = -3.4e38, 9.97e36, 0
    assert_kernels_agree(for_kernels(X).float(), weights)


def test_sums_in_parts_and_rows_in_slabs(for_kernels, monkeypatch):
    from hebbpca._gpu.kernels import launching, scatter

    monkeypatch.setattr(launching, "SHORTEST_SPAN", 64)
    monkeypatch.setattr(launching, "WORKSPACE", 1)
    monkeypatch.setattr(scatter, "_SLAB_BYTES", 1)
    assert_kernels_agree(for_kernels(gaussian(140, 70)).float(), np.linspace(1, 2, 140))


def test_moments_leave_out_gaps_and_keep_constants_exact(for_kernels):
    X, weights = gaussian(40, 4), np.logspace(-40, 0, 40)
    X[:, 0], X[:, 1], X[::3, 1:], X[:, 3] = 20.3, 1e9 + 0.1, np.nan, np.nan
    moments = open_batch(for_kernels(X), weights, 1).moments(Decoding(has_gaps=True))
    assert_allclose(moments.observed, weights @ ~np.isnan(X), rtol=1e-14)
    assert_array_equal(moments.mean[[0, 1, 3]], [20.3, 1e9 + 0.1, 0])
    assert_array_equal(moments.scatter[[0, 1, 3]], 0)
    there = ~np.isnan(X[:, 2])
    variance = np.cov(X[there, 2], aweights=weights[there], ddof=0)
    assert_allclose(moments.scatter[2], variance * moments.observed[2], rtol=1e-12)


def test_offsets_past_32_bits(for_kernels, place):
    X = for_kernels(gaussian(3, 5) * 20 + 100).to(torch.uint8)
    memory = torch.empty(2**32 + 16, dtype=torch.uint8, device=place)  # few pages are touched
    for strides in ((2**31 - 8, 1), (1, 2**30)):
        assert_kernels_agree(memory.as_strided(X.shape, strides).copy_(X))
