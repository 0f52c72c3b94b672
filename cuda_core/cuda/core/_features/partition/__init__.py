"""Dividing a device's multiprocessors and work queues among green contexts."""

from cuda.core._features.partition.contexts import ContextOptions, DeviceResources
from cuda.core._features.partition.multiprocessors import SMResource, SMResourceOptions
from cuda.core._features.partition.workqueues import WorkqueueResource, WorkqueueResourceOptions

__all__ = [
    "ContextOptions",
    "DeviceResources",
    "SMResource",
    "SMResourceOptions",
    "WorkqueueResource",
    "WorkqueueResourceOptions",
]
