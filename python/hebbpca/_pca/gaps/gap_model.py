"""The model that fills gaps, where it is not that of the reported components."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.gaps.gaussian import Gaussian
from hebbpca._storage import Record, Stored


@dataclass(frozen=True)
class GapModel:
    """(x − centre)·gain is normal, with the covariance V diag(signal) Vᵀ + noise·I.

    x has the columns that had values in the fit. A constant one has zeros in V.
    """

    centre: Array
    gain: Array
    V: Array
    signal: Array
    noise: float

    @classmethod
    def of(cls, centre: Array, gain: Array, model: Gaussian) -> Self:
        return cls(centre, gain, model.V, model.signal, model.noise)

    @cached_property
    def gaussian(self) -> Gaussian:
        return Gaussian(self.V, self.signal, self.noise)

    def frame(self, decoding: Decoding) -> Frame:
        return Frame(self.centre, self.gain, 0, leaving_gaps(decoding))

    def over_all_columns(self, has_values: Array) -> tuple[Array, Array, float, Array]:
        """The components, their variances, the noise, and the columns' divisors."""
        V, divisors = np.zeros((len(has_values), len(self.signal))), np.ones(len(has_values))
        V[has_values], divisors[has_values] = self.V, 1 / self.gain
        return V, self.gaussian.variances, self.noise, divisors


_RECORD = Record(GapModel, "centre", "gain", "signal", "noise", components="V")
STORED_GAP_MODEL = Stored("gap_model", "_gap_model", _RECORD.export, _RECORD.restore)


def leaving_gaps(decoding: Decoding) -> Decoding:
    """The same columns and bounds, with NaN in each gap."""
    return Decoding(decoding.columns, True, lowest=decoding.lowest, highest=decoding.highest)
