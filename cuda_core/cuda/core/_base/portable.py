"""Driver calls whose name or signature differs between majors. The Cython modules use only what the majors share."""

from typing import Any

from cuda.bindings import driver
from cuda.core._base.errors import handle_return
from cuda.core._base.versions import BUILD_MAJOR, require_driver


def _call_second_version(name: str, *arguments: object) -> Any:
    """CUDA 13 gave these functions' plain names to what CUDA 12 calls `_v2`."""
    return handle_return(getattr(driver, f"{name}_v2" if BUILD_MAJOR == 12 else name)(*arguments))


def device_uuid(device_id: int) -> bytes:
    return bytes(_call_second_version("cuDeviceGetUuid", device_id).bytes)


def advise(address: int, size: int, advice: driver.CUmem_advise, location: driver.CUmemLocation) -> None:
    _call_second_version("cuMemAdvise", address, size, advice, location)


def prefetch(address: int, size: int, location: driver.CUmemLocation, stream: int) -> None:
    _call_second_version("cuMemPrefetchAsync", address, size, location, 0, stream)


def call_with_edge_data(name: str, *arguments: object) -> Any:
    """Call the form of a graph function that takes or returns the data of edges."""
    require_driver(12030, "Adding or listing the nodes and edges of a graph")
    return _call_second_version(name, *arguments)
