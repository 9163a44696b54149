"""Where the kernels cannot serve, another route does, or an error names the cause."""

from types import SimpleNamespace

import pytest
import torch

from hebbpca import HebbianPCA
from hebbpca._gpu import opening
from hebbpca._gpu.libraries import TorchDevice
from hebbpca._rows.opening import open_batch
from oracles import B, assert_matches, reference

pytestmark = pytest.mark.unsanitized


def test_triton_without_a_c_compiler(for_kernels, monkeypatch):
    from triton.runtime import KernelInterface

    def fail(kernel, grid):
        raise RuntimeError("Failed to find C compiler.")

    scratch = for_kernels([0.0])
    assert opening.can_launch(scratch)
    assert scratch.item() == 1
    monkeypatch.setattr(KernelInterface, "__getitem__", fail)
    with pytest.warns(RuntimeWarning, match=r"array API route.*C compiler and Python\.h"):
        assert not opening.can_launch(scratch)


def test_a_distributed_tensor():
    from torch.distributed import HashStore, destroy_process_group, init_process_group
    from torch.distributed.tensor import DeviceMesh, DTensor
    from torch.testing._internal.distributed import fake_pg  # noqa: F401, it opens no socket

    init_process_group("fake", store=HashStore(), rank=0, world_size=1)
    try:
        shared = DTensor.from_local(torch.tensor(B), DeviceMesh("cpu", [0]))
        for held in (shared, torch.empty(5, 3, device="meta")):
            with pytest.raises(ValueError, match=r"X\.full_tensor\(\)"):
                HebbianPCA(2).fit(held)
        assert_matches(HebbianPCA(2).fit(shared.full_tensor()), reference(B))
    finally:
        destroy_process_group()
    assert_matches(HebbianPCA(2).fit(torch.nn.Parameter(torch.tensor(B))), reference(B))


def test_memory_that_pytorch_cannot_borrow(monkeypatch):
    strict = pytest.importorskip("array_api_strict")
    pytest.importorskip("triton")

    def refuse(array):
        raise BufferError("Unsupported device_type: 13")

    monkeypatch.setattr(torch, "from_dlpack", refuse)
    monkeypatch.setattr(opening, "library_of", lambda X: "cupy" if hasattr(X, "mT") else None)
    monkeypatch.setattr(opening, "has_kernels", lambda X: True)
    assert type(open_batch(strict.asarray(B), None, 1)).__name__ == "ArrayBatch"


def test_a_tpu_is_not_asked_for_dlpack(monkeypatch):
    monkeypatch.setattr(opening, "library_of", lambda X: "jax")
    assert not opening.has_kernels(
        SimpleNamespace(devices=lambda: [SimpleNamespace(platform="tpu")])
    )


def test_the_plan_counts_free_memory():
    cuda = SimpleNamespace(
        mem_get_info=lambda _: (5, 80), memory_reserved=lambda _: 70, memory_allocated=lambda _: 68
    )
    assert TorchDevice(SimpleNamespace(cuda=cuda), torch.device("cuda")).memory() == 7
