"""The bindings' own errors."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from cuda.bindings._internal._fast_enum import FastEnum


def name_status(statuses: "type[FastEnum]", status: int) -> str:
    return f"{statuses(status).name if status in statuses else 'UNKNOWN'} ({status:d})"


class UnknownAttributeError(TypeError, ValueError):
    """The type of an attribute's value is not known. NVIDIA's bindings raise `TypeError`."""


class StatusError(Exception):
    """A library returned `status`, which may be newer than these bindings."""

    _statuses: "type[FastEnum]"
    _c_names: "ClassVar[dict[int, str]]" = {}  # noqa: RUF012
    _unknown_is_value_error = True

    def __new__(cls, status: int = 0, *details: object, **named: object) -> "StatusError":
        if cls._unknown_is_value_error and isinstance(status, int) and status not in cls._statuses:
            cls = _with_value_error(cls)
        return super().__new__(cls)

    def __init__(self, status: int) -> None:
        self.status = status
        super().__init__(self._describe())

    @classmethod
    def _add_subclasses(cls, namespace: dict[str, object], rows: str) -> "dict[int, type[StatusError]]":
        """Give a module a class for each status. `rows` has each number, its class's name and its name in C."""
        cls._unknown_is_value_error = False
        words, classes = rows.split(), {}
        cls._c_names = dict(zip(map(int, words[::3]), words[2::3], strict=True))
        for (status, c_name), name in zip(cls._c_names.items(), words[1::3], strict=True):
            body = {"__module__": cls.__module__, "__doc__": f"The status was {c_name} ({status})."}
            namespace[name] = classes[status] = type(name, (cls,), body)
        return classes

    def _explained(self, **outputs: object) -> "StatusError":
        """Outputs that say why the call failed become attributes."""
        vars(self).update(outputs)
        return self

    def _describe(self) -> str:
        if self.status in self._c_names:
            return f"{self._c_names[self.status]} ({self.status:d})"
        return name_status(self._statuses, self.status)

    def __reduce__(self) -> tuple[object, ...]:
        # The default would pass the message as the status.
        return self._public_class(), (self.status,), self.__dict__

    def _public_class(self) -> type:
        return type(self).__bases__[0] if type(self) in _value_errors.values() else type(self)


_value_errors: dict[type, type[StatusError]] = {}


def _with_value_error(cls: type[StatusError]) -> type[StatusError]:
    """NVIDIA's bindings raise `ValueError` for a status that they do not know, so programs catch that."""
    if cls not in _value_errors:
        body = {"__module__": cls.__module__, "_unknown_is_value_error": False}
        _value_errors.setdefault(cls, type(cls.__name__, (cls, ValueError), body))
    return _value_errors[cls]
