"""Many of a device's counters and limits, read in one call."""

from collections.abc import Iterable

from cuda.bindings import nvml
from cuda.core.system._arguments import unsigned
from cuda.core.system.typing import FieldId

FieldIds = Iterable[int | tuple[int, int]]

# The member of NVML's union for each `ValueType`, in the order of their numbers.
_UNION_MEMBERS = ("d_val", "ui_val", "ul_val", "ull_val", "sll_val", "si_val", "us_val")


class FieldValue:
    """One field. If the driver could not read it, `value` raises the reason."""

    __slots__ = ("_record",)

    def __init__(self, record: nvml.FieldValue) -> None:
        self._record = record

    @property
    def field_id(self) -> FieldId:
        """Which field it is. It is a plain integer for one that is newer than `FieldId`."""
        number = self._record.field_id
        try:
            return FieldId(number)
        except ValueError:
            return number  # type: ignore[no-any-return]

    @property
    def scope_id(self) -> int:
        """The scope that was asked for, such as the number of an NVLink."""
        return int(self._record.scope_id)

    @property
    def timestamp(self) -> int:
        """When the value was sampled, in microseconds since 1970."""
        return int(self._record.timestamp)

    @property
    def latency_usec(self) -> int:
        """How long the driver took to read it, in microseconds."""
        return int(self._record.latency_usec)

    @property
    def value(self) -> int | float:
        """The reading. Raises the `NvmlError` that says why, if there is none."""
        self._check()
        value_type = self._record.value_type
        if not 0 <= value_type < len(_UNION_MEMBERS):
            raise ValueError(f"field {self.field_id!r} has the value type {value_type}, which is newer than cuda.core")
        number: int | float = self._record.value[_UNION_MEMBERS[value_type]].item()
        return number

    def _check(self) -> None:
        try:
            nvml.check_status(self._record.nvml_return)
        except nvml.NvmlError as error:
            error.add_note(f"The field is {self.field_id!r}, with scope {self.scope_id}.")
            raise


class FieldValues(tuple[FieldValue, ...]):
    """A tuple of `FieldValue` readings, in the order in which they were asked for."""

    __slots__ = ()

    def validate(self) -> None:
        """Raise the error of the first field that could not be read, if there is one."""
        for field in self:
            field._check()

    def get_all_values(self) -> list[int | float]:
        """Return each field's `value`. Raises as `validate` does."""
        return [field.value for field in self]


def _requests(field_ids: FieldIds) -> list[tuple[int, int]]:
    if not isinstance(field_ids, Iterable):
        raise TypeError(f"field_ids must be a list, not {type(field_ids).__name__}")
    requests = []
    for position, item in enumerate(field_ids):
        name = f"field_ids[{position}]"
        pair = item if isinstance(item, tuple) else (item, 0)
        if len(pair) != 2:
            raise ValueError(f"{name} must be a FieldId or a (FieldId, scope) pair, not {item!r}")
        requests.append((unsigned(pair[0], name), unsigned(pair[1], f"the scope of {name}")))
    return requests


def read_fields(handle: int, field_ids: FieldIds) -> FieldValues:
    # NVML refuses an empty request.
    requests = _requests(field_ids)
    return FieldValues(map(FieldValue, nvml.device_get_field_values(handle, requests)) if requests else ())


def clear_fields(handle: int, field_ids: FieldIds) -> None:
    if requests := _requests(field_ids):
        nvml.device_clear_field_values(handle, requests)
