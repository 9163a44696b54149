"""With a GPU, these tests run on it. Without, the same code runs on CPU tensors."""

import os

import numpy as np
import pytest

from hebbpca._gpu import costs

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when it is imported


@pytest.fixture
def place():
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def as_tensor(place, monkeypatch):
    """Makes a tensor that takes the array API route."""
    monkeypatch.setattr("hebbpca._gpu.opening.is_read_by_host", lambda *_: False)
    monkeypatch.setattr("hebbpca._gpu.opening.has_kernels", lambda X: False)
    return lambda X: torch.tensor(np.asarray(X), device=place)


@pytest.fixture
def for_kernels(place, monkeypatch):
    """Makes a tensor that the kernels read."""
    pytest.importorskip("triton")
    if place == "cpu":
        monkeypatch.setattr("hebbpca._gpu.opening.is_read_by_host", lambda *_: False)
        monkeypatch.setattr("hebbpca._gpu.opening.has_kernels", torch.is_tensor)
        speed_up_the_interpreter(monkeypatch)
    return lambda X: torch.tensor(np.asarray(X), device=place)


def speed_up_the_interpreter(monkeypatch):
    """It sets up `triton.language` again at each inner call. For ours, the launch has done that."""
    from triton.runtime.interpreter import InterpretedFunction

    with_setup = InterpretedFunction.__call__

    def call(function, *arguments, **options):
        if function.fn.__module__.startswith("hebbpca"):
            return function.rewrite()(*arguments, **options)
        return with_setup(function, *arguments, **options)

    monkeypatch.setattr(InterpretedFunction, "__call__", call)


@pytest.fixture
def as_if_large(monkeypatch):
    """Makes the cost model plan for small rows as it does for large ones."""
    for rate in ("BYTES_PER_SECOND", "FLOAT64_FLOPS", "FLOAT16_FLOPS"):
        monkeypatch.setattr(costs, rate, getattr(costs, rate) / 1e7)
