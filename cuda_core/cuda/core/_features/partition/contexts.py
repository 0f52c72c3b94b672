"""Asking what hardware a device or a context has, and making a green context from some of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from cuda.core._base import driver
from cuda.core._base.contexts import create_green_context
from cuda.core._base.errors import CUDAError
from cuda.core._base.options import read_options
from cuda.core._base.ownership import handle_of, holder_of
from cuda.core._base.versions import require_cuda
from cuda.core._features.partition.multiprocessors import SMResource
from cuda.core._features.partition.share import Share
from cuda.core._features.partition.workqueues import WorkqueueResource
from cuda.core._objects.context import Context
from cuda.core._objects.device import Device
from cuda.core.typing import DeviceResourcesType

_GREEN_CONTEXTS = 12040

_Query = Callable[[driver.DevResourceType], driver.DevResource_v1]


@dataclass
class ContextOptions:
    """Options for `Device.create_context`.

    resources: groups from one `SMResource.split` and, if wanted, a `WorkqueueResource`.
    """

    resources: DeviceResourcesType


class DeviceResources:
    """The hardware of a device, a context or a stream. Each read asks the driver, and gives a new object."""

    _query: _Query
    _device_id: int

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("DeviceResources cannot be made directly: use Device.resources or Context.resources")

    @property
    def sm(self) -> SMResource:
        """The multiprocessors. Needs CUDA 12.4."""
        require_cuda(_GREEN_CONTEXTS, "SMResource")
        raw = self._query(driver.DevResourceType.SM)
        return SMResource._wrap(raw, self._device_id)

    @property
    def workqueue(self) -> WorkqueueResource:
        """The work queues. Needs CUDA 13.1."""
        require_cuda(13010, "WorkqueueResource")
        raw = self._query(driver.DevResourceType.WORKQUEUE_CONFIG)
        return WorkqueueResource._wrap(raw, self._device_id)


def _resources(query: _Query, device_id: int) -> DeviceResources:
    resources = DeviceResources.__new__(DeviceResources)
    resources._query, resources._device_id = query, device_id
    return resources


def device_resources(device_id: int) -> DeviceResources:
    return _resources(lambda kind: driver.device_get_dev_resource(device_id, kind), device_id)


def context_resources(context: Context, green: int | None) -> DeviceResources:
    """The result keeps `context`, which nobody else may close. `green` is its `CUgreenCtx`, if it has one."""

    def query(kind: driver.DevResourceType) -> driver.DevResource_v1:
        if green is None:
            return driver.ctx_get_dev_resource(handle_of(context), kind)
        return driver.green_ctx_get_dev_resource(green, kind)

    return _resources(query, context.device_id)


def _usable(share: object, device: Device) -> driver.DevResource_v1:
    if not isinstance(share, Share):
        raise TypeError(f"resources must hold SMResource and WorkqueueResource objects, not {type(share).__name__}")
    if share._device_id != device.device_id:
        raise ValueError(f"resources: {share} is of device {share._device_id}, not of device {device.device_id}")
    if isinstance(share, SMResource) and share._is_dry_run:
        raise ValueError(f"resources: {share} is from a dry-run split, and cannot make a context")
    if isinstance(share, SMResource) and not share.sm_count:
        raise ValueError(f"resources: {share} has no multiprocessors")
    return share._raw


def create_context(device: Device, options: ContextOptions | dict[str, Any] | None) -> Context:
    if options is None:
        raise ValueError("options must be given, with the device resources of the green context")
    resources = read_options(ContextOptions, options).resources
    if not isinstance(resources, Iterable):
        raise TypeError(f"resources must be a sequence, not {type(resources).__name__}")
    shares = [_usable(share, device) for share in resources]
    if not shares:
        raise ValueError("resources must not be empty")
    try:
        description = driver.dev_resource_generate_desc(shares, len(shares))
    except CUDAError as error:
        error.add_note("The SMResource objects in resources must all come from one call of split().")
        raise
    return holder_of(Context, create_green_context(description, device.device_id))
