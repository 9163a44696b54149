"""A stream as plain values. The keys here are part of the stored format."""

from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._core import Moments, RunningMoments
from hebbpca._storage import Record
from hebbpca._streaming.buffer import Buffer
from hebbpca._streaming.columns import Columns
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.signs import SignReference
from hebbpca._streaming.stream import Stream
from hebbpca._streaming.summaries import SUMMARIES
from hebbpca._streaming.totals import Totals

_PLAN = Record(
    Plan,
    "parameters",
    "solver",
    "n_features",
    "count",
    "share",
    "half_life",
    "center",
    "scale",
    "seed",
    "takes_gaps",
)
_SIGN_REFERENCE = Record(SignReference, "vectors", "rows")


def export_stream(stream: Stream) -> dict[str, Any]:
    running, keys = stream.totals.columns.running, SUMMARIES[stream.plan.solver].stored_keys
    return {
        "plan": _PLAN.export(stream.plan),
        "moments": _export_moments(running.moments),
        "mean_remainder": running.mean_remainder,
        "doubly_faded": running.doubly_faded,
        "is_constant": running.is_constant,
        "summary": dict(zip(keys, stream.totals.summary.on_host().state, strict=True)),
        "buffer": _export_buffer(stream.buffer),
        "landmark": _SIGN_REFERENCE.export(stream.as_read().signs),
        "dtype": stream.dtype.name,
    }


def restore_stream(stored: dict[str, Any]) -> Stream:
    plan = _PLAN.restore(stored["plan"])
    kind = SUMMARIES[plan.solver]
    state = {"discarded": 0} | stored["summary"]  # version 1 did not count that
    summary = kind.cls(*(state[key] for key in kind.stored_keys))
    running = RunningMoments(
        _restore_moments(stored["moments"]),
        stored["mean_remainder"],
        stored["doubly_faded"],
        stored["is_constant"],
    )
    return Stream(
        Totals(Columns.of(plan, running), summary),
        _restore_buffer(stored["buffer"]),
        _SIGN_REFERENCE.restore(stored["landmark"]),
        np.dtype(stored["dtype"]),
    )


def _export_moments(moments: Moments) -> dict[str, Any]:
    return {
        "rows": moments.rows,
        "weight": moments.weight,
        "mean": moments.mean,
        "scatter": moments.scatter,
        "magnitude": moments.magnitude,
        "observed": moments.observed,
    }


def _restore_moments(stored: dict[str, Any]) -> Moments:
    keys = ("rows", "weight", "mean", "scatter", "magnitude", "observed")
    return Moments(*(stored[key] for key in keys))


def _export_buffer(buffer: Buffer) -> dict[str, Any] | None:
    if not buffer.blocks:
        return None
    batch = buffer.as_batch(1)
    X = batch.X
    rows = (X.data, X.indices, X.indptr) if scipy.sparse.issparse(X) else X
    return {"rows": rows, "shape": X.shape, "weights": batch.weights, "entries": buffer.n_entries}


def _restore_buffer(stored: dict[str, Any] | None) -> Buffer:
    if stored is None:
        return Buffer()
    rows, shape = stored["rows"], stored["shape"]
    X = scipy.sparse.csr_array(rows, shape, copy=True) if isinstance(rows, tuple) else rows
    return Buffer(((X, stored["weights"]),), shape[0], stored["entries"])
