from typing import Any, ClassVar, Self, TypeAlias

import numpy
from numpy.typing import DTypeLike, NDArray

from cuda.bindings import driver
from cuda.core._features import tensor_map as tma
from cuda.core._objects.exchange.arrays import Array
from cuda.core._objects.exchange.layout import StridedLayout
from cuda.core._objects.memory.buffer import Buffer, MemoryResource
from cuda.core.typing import IsStreamType

_Consumer: TypeAlias = int | driver.CUstream | IsStreamType | None

class StridedMemoryView(Array):
    __dlpack_c_exchange_api__: ClassVar[object]
    def __init__(self, obj: object = None, stream_ptr: _Consumer = None) -> None: ...
    @classmethod
    def from_dlpack(cls, obj: object, stream_ptr: _Consumer = None) -> Self: ...
    @classmethod
    def from_cuda_array_interface(cls, obj: object, stream_ptr: _Consumer = None) -> Self: ...
    @classmethod
    def from_array_interface(cls, obj: object) -> Self: ...
    @classmethod
    def from_any_interface(cls, obj: object, stream_ptr: _Consumer = None) -> Self: ...
    @classmethod
    def from_buffer(
        cls,
        buffer: Buffer,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        *,
        itemsize: int | None = None,
        dtype: DTypeLike | None = None,
        is_readonly: bool = False,
    ) -> Self: ...
    def view(self, layout: StridedLayout | None = None, dtype: DTypeLike | None = None) -> Self: ...
    def as_tensor_map(
        self,
        box_dim: tuple[int, ...] | None = None,
        *,
        options: tma.TensorMapDescriptorOptions | dict[str, Any] | None = None,
        element_strides: tuple[int, ...] | None = None,
        data_type: tma.TensorMapDataType | DTypeLike | None = None,
        interleave: tma.TensorMapInterleave | None = None,
        swizzle: tma.TensorMapSwizzle | None = None,
        l2_promotion: tma.TensorMapL2Promotion | None = None,
        oob_fill: tma.TensorMapOOBFill | None = None,
    ) -> tma.TensorMapDescriptor: ...
    def copy_from(
        self,
        other: StridedMemoryView,
        stream: IsStreamType | None,
        allocator: MemoryResource | None = None,
        blocking: bool | None = None,
    ) -> None: ...
    def copy_to(
        self,
        other: StridedMemoryView,
        stream: IsStreamType | None = None,
        allocator: MemoryResource | None = None,
        blocking: bool | None = None,
    ) -> None: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @property
    def device_id(self) -> int: ...
    @property
    def is_device_accessible(self) -> bool: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...] | None: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> numpy.dtype[Any] | None: ...
    @property
    def _use(self) -> object: ...
    @property
    def _is_on_device(self) -> bool: ...
    @property
    def _layout(self) -> StridedLayout: ...
