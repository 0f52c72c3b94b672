from typing import Any

from cuda.bindings import driver
from cuda.core._base.ownership import Holder
from cuda.core._features.partition import DeviceResources
from cuda.core._objects.options import StreamOptions
from cuda.core._objects.stream import Stream

class Context(Holder):
    def create_stream(self, options: StreamOptions | dict[str, Any] | None = None) -> Stream: ...
    @property
    def handle(self) -> driver.CUcontext | None: ...
    @property
    def _handle(self) -> driver.CUcontext | None: ...
    @property
    def device_id(self) -> int: ...
    @property
    def is_green(self) -> bool: ...
    @property
    def resources(self) -> DeviceResources: ...
