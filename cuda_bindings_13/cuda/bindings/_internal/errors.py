# Copied from shared_codegen/support/cuda/bindings/_internal/errors.py. Do not edit: run `nox -s regen`.
"""The base of the errors of the libraries that raise."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.bindings._internal._fast_enum import FastEnum


class StatusError(Exception):
    """A library returned `status`, which may be newer than these bindings."""

    _statuses: "type[FastEnum]"

    def __init__(self, status: int) -> None:
        self.status = status
        name = self._statuses(status).name if status in self._statuses else "UNKNOWN"
        super().__init__(f"{name} ({status:d})")

    def __reduce__(self) -> tuple[object, ...]:
        # The default would pass the message as the status.
        return type(self), (self.status,), self.__dict__
