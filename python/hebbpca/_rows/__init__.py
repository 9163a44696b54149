"""From the user's object to rows, which know where they are stored and give operators."""

from hebbpca._rows.base import Batch, Rows
from hebbpca._rows.items import Weighted, unwrapped
from hebbpca._rows.opening import open_rows

__all__ = ["Batch", "Rows", "Weighted", "open_rows", "unwrapped"]
