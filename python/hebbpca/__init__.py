"""Principal component analysis by neural learning rules."""

from importlib.metadata import version

from hebbpca._common.stored_names import _new as _new  # pickles call it
from hebbpca._gpu.opening import register_devices as _register_devices
from hebbpca._pca.compare import compare
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._robust.estimator import RobustPCA
from hebbpca._rows import Weighted
from hebbpca._storage import load, save
from hebbpca._storage.old_modules import keep_old_modules_importable as _keep_old_modules
from hebbpca._streaming.estimator import StreamingPCA

__all__ = ["HebbianPCA", "RobustPCA", "StreamingPCA", "Weighted", "compare", "load", "save"]
__version__ = version("hebbpca")

_keep_old_modules()
_register_devices()
