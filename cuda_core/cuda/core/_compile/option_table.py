"""How a table of options becomes a dataclass, and its values become flags.

Importing `dataclasses` takes longer than fetching a cached kernel. So the methods are written here, and what
`dataclasses.fields`, `replace` and `asdict` look at is built when they first ask.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

    Kind = Callable[[Any], list[str]]
    Options = TypeVar("Options", bound="OptionTable")
else:

    def dataclass_transform():
        return lambda decorator: decorator


# A kind checks a value and turns it into words, one for each flag. A TypeError says what was expected.


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0)


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool) or (_is_number(value) and getattr(value, "dtype", None) == "bool")


def is_off(value: Any) -> bool:
    """Programs write `wanted and value`, so False or an empty list leaves an option out."""
    return (_is_bool(value) or isinstance(value, list | tuple)) and not value


def boolean(value: Any) -> list[str]:
    """Both values are passed on, as the compiler's default may be either. A string such as "0" is true in Python."""
    is_plain_text = isinstance(value, str) and value.lower() in ("", "1", "true", "yes", "on")
    if not (_is_number(value) or is_plain_text or is_off(value)):
        raise TypeError("True or False")
    return ["true" if value else "false"]


def switch(value: Any) -> list[str]:
    """The flag is there or not."""
    return ["true"] if boolean(value) == ["true"] else []


def integer(value: Any) -> list[str]:
    if isinstance(value, str) and value.isdecimal():
        return [value]
    if type(value) is not int:
        from cuda.core._base import checks

        try:
            value = checks.integer(value, "the option", -(2**63))
        except ValueError:
            raise TypeError("an integer") from None
    return [str(value)]


def text(value: Any) -> list[str]:
    if type(value) is str and "\0" not in value:
        return [value]
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or "\0" in str(value):
        raise TypeError("a string with no NUL character")
    return [str(value)]


def optional_text(value: Any) -> list[str]:
    return [] if is_off(value) else text(value)


def text_or_true(value: Any) -> list[str]:
    """For a file or a seed, where any word will do. NVIDIA's cuda.core passes True on as one."""
    return ["True"] if _is_bool(value) and value else optional_text(value)


def texts(value: Any) -> list[str]:
    if _is_number(value) and not value:
        return []
    return [word for item in (value if isinstance(value, list | tuple) else [value]) for word in text(item)]


def integers(value: Any) -> list[str]:
    if is_off(value):
        return []
    if isinstance(value, str):
        value = value.split(",") if value else []
    return [word for item in (value if isinstance(value, list | tuple) else [value]) for word in integer(item)]


def macros(value: Any) -> list[str]:
    if is_off(value):
        return []
    if isinstance(value, dict):
        value = list(value.items())
    is_one_pair = isinstance(value, tuple) and len(value) == 2 and not any(isinstance(part, tuple) for part in value)
    items = value if isinstance(value, list | tuple) and not is_one_pair else [value]
    parts = [item if isinstance(item, tuple) and len(item) == 2 else (item,) for item in items]
    if not all(isinstance(name, str) and name for name, *_ in parts):
        raise TypeError('"NAME", ("NAME", "value"), a list of those, or a dict')
    return ["=".join(str(word) if isinstance(word, float) else text(word)[0] for word in part) for part in parts]


def architecture(value: Any) -> list[str]:
    family, _, number = value.partition("_") if isinstance(value, str) else ("", "", "")
    if family not in ("sm", "compute", "lto") or not number.rstrip("af").isdecimal():
        raise ValueError('an architecture such as "sm_90" or "compute_90"')
    return [value]


class Option:
    """One row of a table. Its description is in the table's docstring, where an editor finds it.

    flags: for each backend that takes the option, its flag. `{}` stands for the value and `{bit}` for a boolean as 0
        or 1. A pair gives the flags for false and for true. An empty flag means that the backend's code handles it.
    cache: "writes" if the compiler then writes a file, which a cache hit would skip. "reads" if it reads a file that
        the key cannot vouch for.
    """

    __slots__ = ("cache", "default", "flags", "kind")

    def __init__(self, kind: Kind, default: str | None, cache: str, flags: dict[str, str | tuple[str, str]]) -> None:
        self.kind = kind
        self.default = default
        self.cache = cache
        self.flags = flags

    def render(self, backend: str, words: list[str]) -> list[str]:
        flag = self.flags[backend]
        if isinstance(flag, tuple):
            return [chosen for word in words if (chosen := flag[word == "true"])]
        return [flag.format(word, bit="1" if word == "true" else "0") for word in words if flag]


def option(kind: Kind, *, default: str | None = None, cache: str = "", **flags: str | tuple[str, str]) -> Any:
    return Option(kind, default, cache, flags)


class _FromRealDataclass:
    """An attribute that is taken, on first use, from a real dataclass with the same fields."""

    def __init__(self, table: type[OptionTable], name: str) -> None:
        self.table = table
        self.name = name

    def __get__(self, instance: object, owner: type) -> object:
        import dataclasses
        import inspect

        table = self.table
        fields = [(name, table.__annotations__[name], row.default) for name, row in table._rows.items()]
        real = dataclasses.make_dataclass(table.__name__, fields)
        value = inspect.signature(real) if self.name == "__signature__" else getattr(real, self.name)
        setattr(table, self.name, value)
        return value


@dataclass_transform()
def lazy_dataclass(table: type[Options]) -> type[Options]:
    table._rows = {name: row for name, row in vars(table).items() if isinstance(row, Option)}
    table._uncacheable = {name: row for name, row in table._rows.items() if row.cache}
    table._defaults = {name: row.default for name, row in table._rows.items()}
    table.__match_args__ = tuple(table._rows)  # type: ignore[attr-defined, misc]
    for name, row in table._rows.items():
        setattr(table, name, row.default)
    for name in ("__dataclass_fields__", "__dataclass_params__", "__signature__"):
        setattr(table, name, _FromRealDataclass(table, name))
    return table


class OptionTable:
    _rows: ClassVar[dict[str, Option]]
    _uncacheable: ClassVar[dict[str, Option]]
    _defaults: ClassVar[dict[str, object]]

    def __init__(self, *args: object, **kwargs: object) -> None:
        title, rows = type(self).__name__, self._rows
        if len(args) > len(rows):
            raise TypeError(f"{title}() takes at most {len(rows)} positional arguments, but got {len(args)}")
        positional = dict(zip(rows, args, strict=False)) if args else {}
        for name in kwargs:
            if name in positional:
                raise TypeError(f"{title}() got multiple values for argument {name!r}")
            if name not in rows:
                from difflib import get_close_matches

                hint = "".join(f". Did you mean {match!r}?" for match in get_close_matches(name, rows, n=1))
                raise TypeError(f"{title}() got an unexpected keyword argument {name!r}{hint}")
        values = vars(self)
        values |= self._defaults
        values |= positional
        values |= kwargs
        self.__post_init__()

    def __post_init__(self) -> None:
        self._given()

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in self._rows)

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name in self._rows if (value := getattr(self, name)) is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    def _values(self) -> dict[str, Any]:
        """A subclass may have made an option a property."""
        return vars(self) if "_rows" in vars(type(self)) else {name: getattr(self, name) for name in self._rows}

    def __replace__(self, **changes: Any) -> Self:
        """A copy that later changes to this object, or to its lists, do not reach."""
        defaults = self._defaults
        values = {
            name: value.copy() if isinstance(value, (list, dict)) else value
            for name, value in self._values().items()
            if value is not defaults.get(name, value)
        }
        copy = object.__new__(type(self))
        OptionTable.__init__(copy, **values | changes)
        return copy

    def _words(self, name: str) -> list[str]:
        """Options can be changed after construction, so a value is checked whenever it is used."""
        value = getattr(self, name)
        try:
            return [] if value is None else self._rows[name].kind(value)
        except (TypeError, ValueError) as error:
            message = f"{type(self).__name__}.{name} must be {error}, but got {value!r:.200}"
            raise (TypeError if isinstance(error, TypeError) else ValueError)(message) from None

    def _given(self) -> list[tuple[str, Option, list[str]]]:
        """The options that ask for something, in the table's order."""
        rows = self._rows
        return [
            (name, rows[name], words)
            for name, value in self._values().items()
            if value is not None and name in rows and (words := self._words(name))
        ]

    def _flags(self, backend: str) -> list[str]:
        return [flag for _, row, words in self._given() if backend in row.flags for flag in row.render(backend, words)]

    def _unsupported(self, backend: str) -> list[str]:
        return [name for name, row, _ in self._given() if backend not in row.flags]


def copy_options(table: type[Options], options: Options | dict[str, Any] | None) -> Options:
    if options is None or isinstance(options, dict):
        return table(**options or {}).__replace__()
    if not isinstance(options, table):
        raise TypeError(f"options must be a {table.__name__} or a dict, but got {type(options).__name__}")
    return options.__replace__()


def choice(argument: str, value: object, allowed: tuple[str, ...], error: type[Exception] = ValueError) -> str:
    """`value`, a string in any case or a member of one of `cuda.core.typing`'s enums, as a plain string."""
    if not isinstance(value, str) or value.lower() not in allowed:
        raise error(f"Unsupported {argument}={value!r}: it must be one of {', '.join(map(repr, allowed))}")
    return value.lower()
