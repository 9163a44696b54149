"""A new kind of rows, written as a contributor would: compressed in memory, a page at a time."""

import zlib

import numpy as np

from hebbpca._rows.batches import BatchRows


class PackedRows(BatchRows):
    def __init__(self, X, n_pages=3):
        self._stored_dtype, self._width = X.dtype, X.shape[1]
        self._pages = [zlib.compress(page.tobytes(), 1) for page in np.array_split(X, n_pages)]

    def read(self):
        for page in self._pages:
            yield np.frombuffer(zlib.decompress(page), self._stored_dtype).reshape(-1, self._width)
