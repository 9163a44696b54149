"""Private modules that pickles of version 1 name, and that have since moved."""

import importlib
import sys

_MOVED = {
    "hebbpca._compare": "hebbpca._pca.compare",
    "hebbpca._history": "hebbpca._common.history",
}


def keep_old_modules_importable() -> None:
    for old, new in _MOVED.items():
        sys.modules[old] = importlib.import_module(new)
