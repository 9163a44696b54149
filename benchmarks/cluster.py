"""Wide, persisted on two Dask workers, against our own in-memory time and dask-ml."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask_ml.decomposition import PCA
from distributed import Client, LocalCluster, wait

from benchmarks import peers, workloads
from benchmarks.timing import Judge, print_header, print_row, race
from hebbpca._common.threads import thread_count

K, CHUNKS = 32, 8


def dask_ml(X: Any, **options: Any) -> peers.Answer:
    model = PCA(K, random_state=0, **options).fit(X)
    return model.components_, model.explained_variance_


def main() -> None:
    X = workloads.wide()
    cores = thread_count(None)  # asked now: a LocalCluster sets OMP_NUM_THREADS=1 in this process
    options = {
        "threads_per_worker": max(cores // 2, 1),
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        parts, workers = np.split(X, CHUNKS), sorted(client.nthreads())
        held = [client.scatter(part, workers=workers[i % 2]) for i, part in enumerate(parts)]
        rows = da.concatenate([da.from_delayed(f, parts[0].shape, X.dtype) for f in held]).persist()
        wait(rows)
        results = race(
            {
                "hebbpca, in memory": partial(peers.hebbpca, X, K, n_threads=cores),
                "hebbpca, on Dask": partial(peers.hebbpca, rows, K),
                "dask-ml, default": partial(dask_ml, rows),
            }
        )
    judge, in_memory = Judge(X), results["hebbpca, in memory"].seconds
    print_header("Dask, two workers", "contender", "seconds", "residual", "× in memory")
    for who, (seconds, answer) in results.items():
        print_row([who, seconds, f"{judge.residual(*answer):.1e}", seconds / in_memory])


if __name__ == "__main__":
    main()
