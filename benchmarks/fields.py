"""Ten EOFs of a global field in float32, beside the eofs package and xeofs.

`python -m benchmarks.fields 200` takes that many time steps in place of 2,000.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from eofs.xarray import Eof
from xeofs.single import EOF

from benchmarks.timing import print_header, print_row, race
from hebbpca.fields import eofs

K = 10
LAT, LON = np.linspace(-90, 90, 160), np.linspace(0, 360, 313, endpoint=False)
N_WAVES = 200  # whose variances fall as 1/rank, as the modes of real temperatures roughly do

Answer = tuple[Any, Any]  # the variances, and the scores with a mode in each column


def temperatures(n_steps: int) -> Any:
    """Waves and noise about 288 K. Smooth continents cover three tenths of the cells."""
    rng = np.random.default_rng(0)
    lat, lon = np.radians(LAT)[:, None], np.radians(LON)

    def wave(most: int) -> Any:
        (up, along), phases = rng.integers(1, most, 2), rng.uniform(0, 2 * np.pi, 2)
        return np.cos(2 * up * lat + phases[0]) * np.cos(along * lon + phases[1])

    maps = np.array([wave(4 + rank // 4).ravel() for rank in range(N_WAVES)], np.float32)
    series = rng.standard_normal((n_steps, N_WAVES)) / np.arange(1, N_WAVES + 1) ** 0.5
    values = rng.standard_normal((n_steps, maps.shape[1]), np.float32) / 4 + 288
    values += series.astype(np.float32) @ maps
    height = sum(wave(4) for _ in range(6)).ravel()
    values[:, height > np.quantile(height, 0.7)] = np.nan
    coords = {"time": np.arange(n_steps), "lat": LAT, "lon": LON}
    return xr.DataArray(values.reshape(n_steps, len(LAT), len(LON)), coords)


def ours(field: Any) -> Answer:
    result = eofs(field, K)
    return result.variance.data, result.scores.data


def eofs_package(field: Any) -> Answer:
    solver = Eof(field, np.sqrt(np.cos(np.radians(LAT)), dtype=np.float32)[:, None])
    solver.eofsAsCovariance(K)
    return solver.eigenvalues(K).data, solver.pcs(1, K).data


def xeofs(field: Any) -> Answer:
    model = EOF(K, use_coslat=True, random_state=0).fit(field, "time")
    model.components()
    return model.explained_variance().data, model.scores().transpose("time", "mode").data


def main(n_steps: int = 2000) -> None:
    field = temperatures(n_steps)
    contenders = {
        "`eofs`": partial(ours, field),
        "the same on Dask": partial(ours, field.chunk(time=n_steps // 8)),
        "xeofs": partial(xeofs, field),
        "the eofs package": partial(eofs_package, field),
    }
    rows = field.data.reshape(n_steps, -1)
    results = race(contenders | {"read": lambda: rows @ np.ones(rows.shape[1], np.float32)})
    read = results.pop("read").seconds
    exact, exact_scores = results["the eofs package"].value
    columns = "seconds", "÷ ours", "variances differ by", "scores differ by"
    print_header(f"{n_steps:,} × {field[0].size:,}, k = {K}", "method", *columns)
    for name, (seconds, (variances, scores)) in results.items():
        scores = scores / scores.std(axis=0, ddof=1) * np.sign((scores * exact_scores).sum(axis=0))
        errors = abs(variances / exact - 1).max(), (scores - exact_scores).std(axis=0).max()
        print_row([name, seconds, seconds / results["`eofs`"].seconds, *map(float, errors)])
    print(f"\nOne read of the field, as a product with a vector, takes {read:.3g} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
