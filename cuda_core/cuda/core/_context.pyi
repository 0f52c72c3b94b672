from cuda.bindings import driver
from cuda.core._resource import Holder

class Context(Holder):
    @property
    def handle(self) -> driver.CUcontext | None: ...
    @property
    def device_id(self) -> int: ...
