import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hebbpca import StreamingPCA
from hebbpca._gpu.libraries import TorchDevice
from oracles import decaying

X = decaying(3000, 200, 0.7)


@pytest.mark.parametrize("solver", ["exact", "block"])
@pytest.mark.parametrize("options", [{}, {"scale": True, "half_life": 2000}], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_state_moves_between_the_device_and_the_host(as_tensor, solver, options, dtype):
    model, on_host = (StreamingPCA(3, solver=solver, **options) for _ in "ab")
    for i, rows in enumerate(np.split(X.astype(dtype), [5, 600, 700, 900, 1500, 2000, 2500])):
        model.partial_fit(rows if i == 5 else as_tensor(rows))
        on_host.partial_fit(rows)
        if i == 3:
            model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.explained_variance_, on_host.explained_variance_, rtol=1e-4)
    assert_allclose(model.components_, on_host.components_, atol=1e-3)


@pytest.mark.parametrize(("solver", "waits"), [("exact", 1), ("block", 2)])
def test_an_update_waits_little_and_its_state_does_not_cross(as_tensor, monkeypatch, solver, waits):
    rows = as_tensor(X.astype(np.float32))
    model = StreamingPCA(3, solver=solver).fit(rows)
    sizes, download = [], TorchDevice.download
    monkeypatch.setattr(
        TorchDevice, "download", lambda d, a: sizes.append(a.numel()) or download(d, a)
    )
    model.partial_fit(rows[:300]).partial_fit(rows[300:600])
    assert len(sizes) == 2 * waits
    assert max(sizes) == 4 * 200  # the moments
