"""Dividing a device's multiprocessors and work queues among green contexts."""

from cuda.core._partition.contexts import (
    ContextOptions,
    DeviceResources,
    context_resources,
    create_context,
    device_resources,
)
from cuda.core._partition.multiprocessors import SMResource, SMResourceOptions
from cuda.core._partition.workqueues import WorkqueueResource, WorkqueueResourceOptions

__all__ = [
    "ContextOptions",
    "DeviceResources",
    "SMResource",
    "SMResourceOptions",
    "WorkqueueResource",
    "WorkqueueResourceOptions",
    "context_resources",
    "create_context",
    "device_resources",
]
