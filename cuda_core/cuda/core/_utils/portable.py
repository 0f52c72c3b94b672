"""Driver calls whose name or signature differs between majors. The Cython modules use only what the majors share."""

from typing import Any, NamedTuple

from cuda.bindings import driver
from cuda.core._utils.cuda_utils import handle_return
from cuda.core._utils.versions import BUILD_MAJOR, has_cuda, require_driver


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


class CaptureInfo(NamedTuple):
    """`graph` is 0 unless the capture is active. The next captured node will depend on `frontier`."""

    status: driver.CUstreamCaptureStatus
    graph: int
    frontier: list[int]


def capture_info(stream: int) -> CaptureInfo:
    # The older form fails if an edge has data, which only a driver that has the newer form can give it.
    suffix = "_v3" if BUILD_MAJOR == 12 and has_cuda(12030) else ""
    query = getattr(driver, f"cuStreamGetCaptureInfo{suffix}")
    status, _, graph, frontier, *_ = handle_return(query(stream))
    if status != driver.CUstreamCaptureStatus.CU_STREAM_CAPTURE_STATUS_ACTIVE:
        return CaptureInfo(status, 0, [])
    return CaptureInfo(status, int(graph), [int(node) for node in frontier or ()])
