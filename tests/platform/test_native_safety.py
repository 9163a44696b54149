"""Threads, forks, signals and failed allocations: nothing crashes, hangs or corrupts a model."""

import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca.decomposition import KernelPCA
from oracles import B, decaying, gaussian, random_sparse
from routes import in_batches


def run_python(code):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_fits_in_several_threads_at_once():
    X = decaying(2000, 200)
    jobs = [
        (model, rows)
        for rows in (X, X.astype("f4"), scipy.sparse.csr_array(X * (X > 1.1)))
        for model in (
            lambda: HebbianPCA(4, solver="lanczos", n_threads=3),
            lambda: HebbianPCA(4, solver="exact", n_threads=3),
            lambda: StreamingPCA(4, solver="block", n_threads=3),
        )
    ]

    def work(job):
        return job[0]().fit_transform(job[1])

    with ThreadPoolExecutor(4) as pool:
        for together, alone in zip(pool.map(work, jobs), map(work, jobs), strict=True):
            assert_array_equal(together, alone)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_fit_fork_fit():
    output = run_python("""
        import os, numpy as np
        from hebbpca import HebbianPCA
        X = np.random.default_rng(0).random((3000, 200))
        fit = lambda: HebbianPCA(3, n_threads=4).fit(X).components_.tobytes()
        first = fit()
        if (child := os.fork()) == 0:
            os._exit(fit() != first)
        print(os.waitpid(child, 0)[1], fit() == first)
    """)
    assert output == "0 True\n"


def test_a_grid_search_in_two_processes():
    X, grid = decaying(200, 8), {"n_components": [1, 3, 5]}
    one, two = (GridSearchCV(HebbianPCA(), grid, n_jobs=n).fit(X).cv_results_ for n in (1, 2))
    assert_allclose(one["mean_test_score"], two["mean_test_score"])


def unhindered_time():
    """The wall clock, less what the main thread spent waiting for a core, if Linux tells that."""
    statistics = Path("/proc/self/schedstat")
    waited = int(statistics.read_text().split()[1]) / 1e9 if statistics.exists() else 0
    return time.monotonic() - waited


ENDLESS = {"tol": 0, "max_iter": 10**9, "n_threads": 2}


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (HebbianPCA(2, solver="sanger", **ENDLESS), lambda: gaussian(2000, 300)),
        (HebbianPCA(2, solver="lanczos", **ENDLESS), lambda: scipy.sparse.csr_array(B)),
        (HebbianPCA(2, solver="lanczos", **ENDLESS), lambda: in_batches(B, 500)),
        (HebbianPCA(2, n_threads=2), lambda: np.broadcast_to(B[0], (10**11, 3))),
        (HebbianPCA(solver="exact"), lambda: random_sparse(4001, 4000, 1e-3)),
        (StreamingPCA(2), lambda: np.broadcast_to(B[0], (10**11, 3))),
        (StreamingPCA(2, solver="sanger"), lambda: iter(lambda: [B[0]], None)),
        (KernelPCA(2, kernel="rbf"), lambda: gaussian(300_000, 2)),
    ],
    ids=["rule", "lanczos", "batches", "moments", "eigenvalues", "stream", "generator", "kernel"],
)
def test_ctrl_c_is_answered_within_a_second(model, rows):
    X, before, sent = rows(), pickle.dumps(model), []

    def interrupt():
        sent.append(unhindered_time())
        signal.raise_signal(signal.SIGINT)

    # A shell's background job inherits SIGINT as ignored, and these fits would never end.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.4, interrupt)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, inherited)
    assert unhindered_time() - sent[0] < 1
    assert pickle.dumps(model) == before


@pytest.mark.skipif(
    "san" in os.environ.get("LD_PRELOAD", ""), reason="sanitizers own the allocator"
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps private memory")
def test_a_failed_allocation_in_a_worker():
    # As the cap rises in small steps, each allocation and thread start in turn is the one to fail.
    output = run_python("""
        import resource, numpy as np
        from hebbpca import HebbianPCA
        X = np.random.default_rng(0).random((300, 40000), np.float32) / np.arange(1, 40001)
        model = HebbianPCA(2, solver="lanczos", n_threads=3).fit(X)
        components, failures = model.components_, 0
        for spare in range(0, 10**9, 10**6):
            used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0])
            resource.setrlimit(resource.RLIMIT_DATA, (used * 1024 + spare, -1))
            try:
                model.fit(X)
                break
            except MemoryError:
                failures += 1
                assert model.components_ is components
            finally:
                resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))
        print(failures > 3, np.array_equal(model.components_, components))
    """)
    assert output == "True True\n"


@pytest.mark.parametrize("rows", ["X", "lambda: [X]"])
def test_python_exits_while_daemon_threads_are_in_the_core(rows):
    output = run_python(f"""
        import threading, time, numpy as np
        from hebbpca import HebbianPCA, StreamingPCA
        X = np.random.default_rng(0).random((2000, 100))
        def one_long_call():
            HebbianPCA(2, solver="sanger", tol=0, max_iter=10**9, n_threads=2).fit({rows})
        def many_short_calls():
            while True:
                StreamingPCA(2).fit(X)
        class SlowToGo:  # holds the exit open, so that the threads do ask for the GIL
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        time.last = SlowToGo()
        works = one_long_call, many_short_calls
        threads = [threading.Thread(target=work, daemon=True) for work in works]
        for thread in threads:
            thread.start()
        time.sleep(0.2)
        print(all(thread.is_alive() for thread in threads))
    """)
    assert output == "True\n"


@pytest.mark.unsanitized
def test_optional_libraries_are_not_imported_and_missing_extras_are_named():
    output = run_python("""
        import sys
        sys.modules.update(matplotlib=None, distributed=None, array_api_compat=None)
        from hebbpca import HebbianPCA
        HebbianPCA(1).fit([[0, 1], [1, 3]])
        assert not {"torch", "cupy", "dask", "scipy_openblas32"} & set(sys.modules)
        import array_api_strict, dask.array
        assert HebbianPCA().fit(dask.array.eye(3)).converged_  # it needs no cluster
        for attempt in (
            lambda: __import__("hebbpca.plot"),
            lambda: HebbianPCA().fit(array_api_strict.eye(3)),
        ):
            try:
                attempt()
            except ImportError as error:
                print(str(error).split()[5])
    """)
    assert output.split() == ["hebbpca[plot]", "hebbpca[gpu]"]
