import dask
import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from hebbpca import _core

matplotlib.use("Agg")
dask.config.set(scheduler="synchronous")
threadpool_limits(1)  # NumPy's idle threads spin, and would starve the other test processes

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000
)
settings.load_profile("quick")


@pytest.fixture(params=list(_core.Isa.__members__))
def isa(request):
    """Runs a test on each instruction set's kernels."""
    wanted = _core.Isa.__members__[request.param]
    if wanted.value > _core.best_isa().value:
        pytest.skip(f"this processor has no {request.param}")
    _core.limit_isa(wanted)
    yield wanted
    _core.limit_isa(_core.best_isa())
