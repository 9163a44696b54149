"""The same images in other orders and types, as a ratio to row-major float32."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks import peers, workloads
from benchmarks.timing import print_header, print_row, race


def main() -> None:
    columns = "row-major float32, s", "column-major", "DataFrame", "uint8"
    print_header("Time, as a ratio", "data", *columns)
    for name in ("tall", "wide"):
        load, k = workloads.MAIN[name]
        pixels = np.rint(255 * load()).astype(np.uint8)
        X = pixels.astype(np.float32)
        by_columns = np.asfortranarray(X)
        held = [X, by_columns, pd.DataFrame(by_columns, copy=False), pixels]
        runs = {
            how: partial(peers.hebbpca, each, k, tol=peers.TARGET)
            for how, each in zip(columns, held, strict=True)
        }
        first, *others = (result.seconds for result in race(runs).values())
        print_row([name, first, *(f"{seconds / first:.2f}" for seconds in others)])


if __name__ == "__main__":
    main()
