"""Principal component analysis by neural learning rules."""

from importlib.metadata import version

from hebbpca._pca.compare import compare
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._storage.files import load, save
from hebbpca._streaming.estimator import StreamingPCA

__all__ = ["HebbianPCA", "StreamingPCA", "compare", "load", "save"]
__version__ = version("hebbpca")

# Pickles and reprs name the public module, so the private ones are free to move.
HebbianPCA.__module__ = StreamingPCA.__module__ = __name__
