# Copied from shared_codegen/support/cuda/bindings/_internal/errors.py. Do not edit: run `nox -s regen`.
"""The base of the errors of the libraries that raise."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.bindings._internal._fast_enum import FastEnum


def name_status(statuses: "type[FastEnum]", status: int) -> str:
    return f"{statuses(status).name if status in statuses else 'UNKNOWN'} ({status:d})"


class StatusError(Exception):
    """A library returned `status`, which may be newer than these bindings."""

    _statuses: "type[FastEnum]"

    def __init__(self, status: int) -> None:
        self.status = status
        super().__init__(self._describe())

    def _describe(self) -> str:
        return name_status(self._statuses, self.status)

    def __reduce__(self) -> tuple[object, ...]:
        # The default would pass the message as the status.
        return type(self), (self.status,), self.__dict__
