"""The GPU tests must start with pytest, PyTorch and the package alone, so the rest is optional."""

import gc
from importlib.util import find_spec

import pytest
from threadpoolctl import threadpool_limits

from hebbpca import _core
from hebbpca._pca import solving

threadpool_limits(1)  # NumPy's idle threads spin, and would starve the other test processes

if find_spec("matplotlib"):
    import matplotlib

    matplotlib.use("Agg")

if find_spec("dask"):
    import dask

    dask.config.set(scheduler="synchronous")

if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "quick",
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.register_profile(
        "thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000
    )
    settings.load_profile("quick")


def pytest_addoption(parser, pluginmanager):
    if not pluginmanager.has_plugin("xdist"):
        parser.addoption("--dist", help="pyproject.toml sets this for pytest-xdist")


def pytest_configure(config):
    config.addinivalue_line("markers", "xdist_group: tests that share a process")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The libraries and the tests are millions of lasting objects, which the collector may skip."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_sessionfinish():
    gc.unfreeze()  # or Triton reports its frozen objects as leaks


@pytest.fixture(autouse=True)
def planner_is_free_again():
    yield
    solving.forced_plan = None


@pytest.fixture(params=list(_core.Isa.__members__))
def isa(request):
    """Runs a test on each instruction set's kernels."""
    wanted = _core.Isa.__members__[request.param]
    if wanted.value > _core.best_isa().value:
        pytest.skip(f"this processor has no {request.param}")
    _core.limit_isa(wanted)
    yield wanted
    _core.limit_isa(_core.best_isa())
