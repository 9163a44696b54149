import numpy as np
import pytest

from hebbpca import _core


@pytest.fixture(params=["portable", "avx2", "avx512"])
def isa(request):
    wanted = getattr(_core.Isa, request.param)
    if int(wanted) > int(_core.best_isa()):
        pytest.skip(f"this processor has no {request.param}")
    _core.limit_isa(wanted)
    yield
    _core.limit_isa(_core.best_isa())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def Xy(rng):
    X = rng.standard_normal((300, 5))
    return X, np.abs(X[:, 0]) + X[:, 1] + 0.1 * rng.standard_normal(300)
