"""The stored format, for `save` and pickle alike."""

from hebbpca._common.stored_names import stored_as
from hebbpca._storage.fields import Record, Stored
from hebbpca._storage.files import load, save

__all__ = ["Record", "Stored", "load", "save", "stored_as"]
