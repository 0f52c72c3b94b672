"""The hardware queues through which streams reach a device."""

from dataclasses import dataclass, replace
from typing import Any

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.options import read_choice, read_options
from cuda.core._features.partition.share import Share
from cuda.core._objects.device import Device
from cuda.core.typing import WorkqueueSharingScopeType


@dataclass
class WorkqueueResourceOptions:
    """Options for `WorkqueueResource.configure`. None leaves a setting as it is.

    sharing_scope: which contexts share the queues.
    concurrency_limit: how many streams are expected to be busy at once.

    Raises `ValueError` for an unknown scope, or a limit below 1.
    """

    sharing_scope: WorkqueueSharingScopeType | str | None = None
    concurrency_limit: int | None = None

    def __post_init__(self) -> None:
        if self.sharing_scope is not None:
            read_choice(WorkqueueSharingScopeType, self.sharing_scope, "sharing_scope")
        if self.concurrency_limit is not None:
            integer(self.concurrency_limit, "concurrency_limit", 1)


class WorkqueueResource(Share):
    """The work queues that a green context will ask for. It comes from `resources.workqueue`."""

    def configure(self, options: WorkqueueResourceOptions | dict[str, Any]) -> None:
        """Change this object. Contexts that were already made from it stay as they are.

        options: a `WorkqueueResourceOptions`, or a dict of its fields.
        """
        # The copy checks fields that were set after the options were made.
        chosen = replace(read_options(WorkqueueResourceOptions, options))
        if chosen.concurrency_limit is not None:
            self._raw.wq_config.wq_concurrency_limit = integer(chosen.concurrency_limit, "concurrency_limit", 1)
        if chosen.sharing_scope is not None:
            self._raw.wq_config.sharing_scope = driver.DevWorkqueueConfigScope[chosen.sharing_scope.upper()]

    @property
    def sharing_scope(self) -> WorkqueueSharingScopeType:
        """Which contexts share the queues."""
        return WorkqueueSharingScopeType[driver.DevWorkqueueConfigScope(self._raw.wq_config.sharing_scope).name]

    @property
    def concurrency_limit(self) -> int:
        """How many streams are expected to be busy at once."""
        return int(self._raw.wq_config.wq_concurrency_limit)

    @property
    def device(self) -> Device:
        """The device that has the queues."""
        return Device(self._device_id)

    def __repr__(self) -> str:
        return f"<WorkqueueResource sharing_scope={self.sharing_scope} concurrency_limit={self.concurrency_limit}>"
