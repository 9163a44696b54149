"""CuPy's and JAX's arrays, which PyTorch borrows. CuPy's tests need a GPU."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from hebbpca import HebbianPCA
from hebbpca._rows.opening import open_batch
from oracles import assert_matches, decaying, reference

pytestmark = pytest.mark.unsanitized

X = decaying(3000, 300, 0.8).astype(np.float32)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.skipif(not (find_spec("jax") and find_spec("triton")), reason="needs JAX and Triton")
def test_jax():
    script = Path(__file__).with_name("use_jax.py")
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run([sys.executable, script], env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_cupys_memory_is_borrowed(cupy):
    held = cupy.asarray(X)
    assert open_batch(held, None, 1).X.data_ptr() == held.data.ptr


@pytest.mark.parametrize("kind", ["dense", "reversed", "csr"])
def test_cupy(cupy, kind):
    held = {
        "dense": lambda: cupy.asarray(X),
        "reversed": lambda: cupy.asarray(X[::-1])[::-1],
        "csr": lambda: pytest.importorskip("cupyx.scipy.sparse").csr_matrix(
            scipy.sparse.csr_matrix(X)
        ),
    }[kind]()
    model = HebbianPCA(4).fit(held, sample_weight=cupy.ones(len(X)))
    assert_matches(model, reference(X), 1e-4)
    for method in (model.transform, model.reconstruction_error):
        result = method(held)
        assert isinstance(result, cupy.ndarray)
        assert_allclose(result.get(), method(X), atol=1e-4)


def test_work_queued_on_cupys_stream_is_waited_for(cupy):
    source, held = cupy.asarray(X), cupy.zeros_like(cupy.asarray(X))
    model, slow = HebbianPCA(4).fit(source), cupy.ones((8192, 8192), np.float32)
    model.transform(source)  # compiling would give the stream time to finish
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(5):
            slow @ slow
        held[...] = source
        scores = model.transform(held).get()
    assert_allclose(scores, model.transform(X), atol=1e-4)
