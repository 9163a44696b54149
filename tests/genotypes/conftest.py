import pytest

from hebbpca.genotypes import _reading


@pytest.fixture(params=["kept", "read on each pass"])
def reading(request, monkeypatch):
    """Runs a test as for a small file, and as for a large one."""
    if request.param != "kept":
        monkeypatch.setattr(_reading, "KEPT_BYTES", 0)
    return request.param
