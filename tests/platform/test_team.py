"""One team of threads serves a whole call, and ends with it."""

import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca._common.threads import thread_count
from hebbpca._core import Frame, Precision, time_loops
from hebbpca._rows import open_rows
from oracles import decaying, gaussian


def running_threads():
    return {int(name) for name in os.listdir("/proc/self/task")}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's threads")
@pytest.mark.parametrize(
    "model", [HebbianPCA(3, solver="lanczos", n_threads=3), StreamingPCA(3, n_threads=3)]
)
def test_all_batches_and_passes_share_threads_that_end_with_the_call(model, monkeypatch):
    X, seen, of_python = decaying(12000, 300), set(), []
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda own: of_python.append(own) or start(own))

    def batches():
        for batch in np.split(X, 4):
            yield batch
            seen.update(running_threads())

    before = running_threads()
    model.fit(batches)
    ours = seen - before - {thread.native_id for thread in of_python}
    assert len(ours) == 2
    deadline = time.monotonic() + 5  # the system lists a joined thread for a moment longer
    while running_threads() & ours:
        assert time.monotonic() < deadline


def test_sums_in_more_parts_than_threads_repeat_even_when_callers_share_a_team():
    X, W, team = gaussian(20000, 400), gaussian(400, 8), thread_count(3)

    def product(_):
        Z = open_rows(X, n_threads=team).operator(Frame(np.zeros(400), np.ones(400)))
        return Z.hebbian(W, Precision.float64)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(product, range(6))
    assert_allclose(first, X.T @ (X @ W), atol=1e-8)
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.skipif("tsan" in os.environ.get("LD_PRELOAD", ""), reason="it forbids this fork")
def test_a_forked_child_can_use_and_drop_its_parents_team():
    code = """if True:
        import os, numpy as np
        from hebbpca._common.threads import thread_count
        from hebbpca._rows import open_rows
        X, team = np.random.default_rng(0).random((3000, 200)), thread_count(3)
        mean = lambda: open_rows(X, n_threads=team).moments().mean.tobytes()
        first = mean()
        if (child := os.fork()) == 0:
            differs = mean() != first
            del team
            os._exit(differs)
        raise SystemExit(os.waitpid(child, 0)[1] != 0 or mean() != first)
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", code], check=True, timeout=120)


def test_timed_loops_give_the_same_bits_on_one_thread():
    X, means = gaussian(3000, 200), []

    def measure():
        means.append(open_rows(X, n_threads=3).moments().mean)

    work, with_cores = time_loops(measure)
    measure()
    assert work / 3 <= with_cores < work
    assert_array_equal(*means)


def test_a_team_travels_as_its_size():
    received = pickle.loads(pickle.dumps(thread_count(3)))
    assert (type(received), received) == (int, 3)
