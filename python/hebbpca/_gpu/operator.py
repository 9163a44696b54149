"""What every operator on a device does with its two products."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Capabilities, DeviceCost, Frame, Precision
from hebbpca._gpu import costs
from hebbpca._gpu.algebra import DeviceAlgebra
from hebbpca._gpu.device import on_its_device
from hebbpca._gpu.matrix import DeviceMatrix

if TYPE_CHECKING:
    from hebbpca._gpu.batch import DeviceBatch

_FLOAT16_ROUNDOFF, _FLOAT64_ROUNDOFF = 2.0**-10, 2.0**-52


class DeviceOperator(ABC):
    """Making one costs nothing: the frame goes to the device when it is first used."""

    def __init__(self, batch: "DeviceBatch", frame: Frame) -> None:
        self.batch, self.device, self.frame = batch, batch.device, frame
        self.n_features = len(frame.centre)

    @abstractmethod
    def capabilities(self) -> Capabilities: ...

    @abstractmethod
    def product(self, W: AnyArray, precision: Precision) -> AnyArray:
        """Zᵀ(ZW). Like the next three, it stays on the device, and does not wait."""

    @abstractmethod
    def square(self) -> AnyArray:
        """ZᵀZ, in float64."""

    @abstractmethod
    def project(self, W: Array, precision: Precision) -> AnyArray:
        """ZW, in the batch's dtype."""

    @abstractmethod
    def framed(self) -> AnyArray:
        """Z, in float64."""

    def rough_square(self) -> AnyArray | None:
        """ZᵀZ from float16 operands, if that is much cheaper."""
        return None

    @property
    def algebra(self) -> DeviceAlgebra | None:
        if not self.device.writes_in_place:
            return None
        return DeviceAlgebra(self.device, self.n_features, self.product)

    @on_its_device
    def hebbian(self, W: Array, precision: Precision) -> Array:
        return self.device.download(self.product(self.device.upload(W.T).T, precision))

    @on_its_device
    def scatter(self, precision: Precision) -> Array:
        return self.device.download(self.square()).T

    @on_its_device
    def form(self, precision: Precision) -> DeviceMatrix:
        rough = self.rough_square() if precision == Precision.float32 else None
        if rough is None:
            return DeviceMatrix(self.device, self.square(), _FLOAT64_ROUNDOFF)
        return DeviceMatrix(self.device, rough, _FLOAT16_ROUNDOFF)

    def _device_cost(self) -> DeviceCost | None:
        if not self.device.writes_in_place:
            return None
        return DeviceCost(
            step=costs.SECONDS_PER_STEP,
            flops=costs.FLOAT64_FLOPS,
            bytes_per_second=costs.BYTES_PER_SECOND,
            eigen_per_row=costs.EIGEN_SECONDS_PER_ROW,
            eigen_per_cube=costs.EIGEN_SECONDS_PER_CUBE,
            memory=self.device.memory(),
        )
