from typing import Any

from cuda.bindings import driver
from cuda.core._options import StreamOptions
from cuda.core._partition import DeviceResources
from cuda.core._resource import Holder
from cuda.core._stream import Stream

def create_green_context(description: int, device_id: int) -> Context: ...

class Context(Holder):
    def create_stream(self, options: StreamOptions | dict[str, Any] | None = None) -> Stream: ...
    @property
    def handle(self) -> driver.CUcontext | None: ...
    @property
    def device_id(self) -> int: ...
    @property
    def is_green(self) -> bool: ...
    @property
    def resources(self) -> DeviceResources: ...
