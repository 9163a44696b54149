"""The threads and the memory that a call may use."""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import LibController, threadpool_limits

from hebbpca import HebbianPCA
from hebbpca._common import memory, threads
from oracles import B, gaussian

OTHERS_BLAS = threads._others_blas().lib_controllers


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(threads, "_usable_cores", lambda _: 4)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(6):
        HebbianPCA(2).fit(B)  # this puts our own BLAS back to one thread, which must not count
        yield


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"])
@pytest.mark.parametrize(("value", "count"), [("1", 1), ("2,1", 2), ("9", 4), ("0", 4), ("", 4)])
def test_the_environment_limits_the_default_threads(four_cores, monkeypatch, name, value, count):
    monkeypatch.setenv(name, value)
    assert (threads.thread_count(None), threads.thread_count(3)) == (count, 3)


@pytest.mark.skipif(not OTHERS_BLAS, reason="threadpoolctl cannot limit NumPy's BLAS")
def test_threadpoolctl_limits_the_default_threads(four_cores):
    with threadpool_limits(1):
        assert (threads.thread_count(None), threads.thread_count(3)) == (1, 3)
    assert threads.thread_count(None) == 4


@pytest.mark.skipif(not OTHERS_BLAS, reason="threadpoolctl cannot limit NumPy's BLAS")
def test_a_fit_with_gaps_leaves_other_fits_their_threads(four_cores):
    X, seen = gaussian(30, 3), set()
    X[::4, 1] = math.nan

    def read():
        HebbianPCA(1, missing="model", tol=0, max_iter=1).fit(X)  # it ends while the other goes on
        seen.add((OTHERS_BLAS[0].num_threads, threads.thread_count(None)))
        yield X

    HebbianPCA(1, missing="model", tol=0, max_iter=2).fit(read)
    assert seen == {(6, 4), (1, 4)}
    assert OTHERS_BLAS[0].num_threads == 6


@pytest.mark.skipif(not OTHERS_BLAS, reason="threadpoolctl cannot limit NumPy's BLAS")
def test_fits_with_gaps_that_overlap_in_a_pool_leave_the_blas_as_it_was(four_cores):
    first_is_in, second_is_in, first_is_out = (threading.Event() for _ in range(3))

    def hold(is_in, may_leave):
        with threads.one_blas_thread():
            is_in.set()
            assert may_leave.wait(60)

    # The fixture has set a limit, so threadpoolctl 3.8 would ignore those of other threads.
    getattr(OTHERS_BLAS[0], "clear_controlling_thread", lambda: None)()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(hold, first_is_in, second_is_in)
        assert first_is_in.wait(60)
        assert OTHERS_BLAS[0].num_threads == 1
        second = pool.submit(hold, second_is_in, first_is_out)
        first.result()
        first_is_out.set()
        second.result()
        assert OTHERS_BLAS[0].num_threads == 6


def test_a_blas_with_no_threading_layer_such_as_flexiblas(four_cores, monkeypatch):
    info = LibController.info

    def without_layer(library, **_):
        return {key: value for key, value in info(library).items() if key != "threading_layer"}

    monkeypatch.setattr(LibController, "info", without_layer)
    monkeypatch.setattr(threads, "_others_blas", threads._others_blas.__wrapped__)
    X = gaussian(30, 3)
    X[::4, 1] = math.nan
    assert threads.thread_count(None) == 4
    assert HebbianPCA(1, missing="model").fit(X).converged_


def test_affinity_limits_the_default_threads(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    with threadpool_limits(6):
        assert threads.thread_count(None) == 1


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/\n", {"memory.max": "5000\n"}, 5000),
        ("0::/\n", {"memory.max": "max\n"}, math.inf),
        ("0::/job/step\n", {"job/memory.max": "70\n", "job/step/memory.max": "90\n"}, 70),
        ("5:cpu:/a\n4:memory:/a\n0::/\n", {"memory/a/memory.limit_in_bytes": "300\n"}, 300),
        ("4:memory:/docker/1f\n", {"memory/memory.limit_in_bytes": "400\n"}, 400),
        (None, {}, math.inf),
    ],
)
def test_a_containers_limit_is_found(tmp_path, groups, files, limit):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert memory.container_limit(tmp_path) == limit


def test_work_past_a_containers_limit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "container_limit", lambda: 1e6)
    uncached = memory._machine_or_container_limit.__wrapped__
    monkeypatch.setattr(memory, "_machine_or_container_limit", uncached)
    with pytest.raises(MemoryError):
        HebbianPCA(solver="exact").fit(gaussian(500, 400))
