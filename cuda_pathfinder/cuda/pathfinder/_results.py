"""What the finders return.

Callers may treat these as dataclasses. Importing `dataclasses` takes several times as long as a whole search, so it
is put off until someone asks for the fields.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import dataclass
else:

    class _FromRealDataclass:
        """A class attribute that is borrowed, on first use, from a real dataclass with the same fields."""

        def __init__(self, cls, name, frozen):
            self.cls, self.name, self.frozen = cls, name, frozen

        def __get__(self, instance, owner):
            from dataclasses import make_dataclass

            real = make_dataclass(self.cls.__name__, self.cls.__annotations__.items(), frozen=self.frozen)
            value = getattr(real, self.name)
            setattr(self.cls, self.name, value)
            return value

    def _fields(self):
        return {name: getattr(self, name) for name in self.__match_args__}

    def _repr(self):
        return f"{type(self).__qualname__}({', '.join(f'{name}={value!r}' for name, value in _fields(self).items())})"

    def _equal(self, other):
        return _fields(self) == _fields(other) if type(other) is type(self) else NotImplemented

    def _hash(self):
        return hash(tuple(_fields(self).values()))

    def _replace(self, /, **changes):
        return type(self)(**_fields(self) | changes)

    def _refuse_change(self, name, value=None):
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"{type(self).__name__}.{name} is read-only")

    def dataclass(*, frozen):
        def decorate(cls):
            cls.__match_args__ = tuple(cls.__annotations__)
            cls.__repr__, cls.__eq__, cls.__replace__ = _repr, _equal, _replace
            cls.__hash__ = _hash if frozen else None
            if frozen:
                cls.__setattr__ = cls.__delattr__ = _refuse_change
            for name in ("__dataclass_fields__", "__dataclass_params__"):
                setattr(cls, name, _FromRealDataclass(cls, name, frozen))
            return cls

        return decorate


@dataclass(frozen=False)
class LoadedDL:
    """A library in this process. The whole process shares its handle, so never close it."""

    abs_path: str | None
    was_already_loaded_from_elsewhere: bool
    _handle_uint: int  # From dlopen, or an HMODULE. cuda.bindings and nvmath-python read it.
    found_via: str

    def __init__(
        self, abs_path: str | None, was_already_loaded_from_elsewhere: bool, _handle_uint: int, found_via: str
    ) -> None:
        self.abs_path = abs_path
        self.was_already_loaded_from_elsewhere = was_already_loaded_from_elsewhere
        self._handle_uint = _handle_uint
        self.found_via = found_via


@dataclass(frozen=False)
class LocatedHeaderDir:
    """A directory to pass to the compiler's `-I`."""

    abs_path: str | None
    found_via: str

    def __init__(self, abs_path: str | None, found_via: str) -> None:
        self.abs_path = abs_path
        self.found_via = found_via


@dataclass(frozen=True)
class LocatedStaticLib:
    """A static library on disk."""

    name: str
    abs_path: str
    filename: str
    found_via: str

    def __init__(self, name: str, abs_path: str, filename: str, found_via: str) -> None:
        vars(self).update(name=name, abs_path=abs_path, filename=filename, found_via=found_via)


@dataclass(frozen=True)
class LocatedBitcodeLib:
    """An LLVM bitcode library on disk."""

    name: str
    abs_path: str
    filename: str
    found_via: str

    def __init__(self, name: str, abs_path: str, filename: str, found_via: str) -> None:
        vars(self).update(name=name, abs_path=abs_path, filename=filename, found_via=found_via)
