"""Private modules that pickles of version 1 name, and that have since moved."""

import importlib
import sys

_MOVED = {
    "hebbpca._compare": "hebbpca._pca.compare",
    "hebbpca._history": "hebbpca._common.history",
    "hebbpca.linear._problem": __name__,
}


class Problem:
    """Holds the attributes of a `LossLandscape`'s loss until the migration reads them."""


def keep_old_modules_importable() -> None:
    for old, new in _MOVED.items():
        sys.modules[old] = importlib.import_module(new)
