"""Turns a result into facts that two processes can compare, and notes which public names it met."""

import array
import collections.abc
import enum
import functools
import hashlib
import inspect
import weakref

import numpy

# What differs from run to run, or with the order of a library's own allocations. Only its type is compared.
VOLATILE = {"handle", "ptr", "dptr", "dst", "src", "id", "local_id", "tools_id", "resource_handle", "fds", "handles"}
VOLATILE |= {f"{kind}_mem_{mark}" for kind in ("reserved", "used") for mark in ("current", "high")}
VOLATILE |= {"pid", "restore_thread_id", "is_done"}
# Reading these changes the object, so only a call that names them does.
HAS_EFFECT = {"ObjectCode.handle", "ObjectCode.hash", "Program.handle"}
PLAIN = (type(None), bool, int, float, complex, str, bytes, bytearray, numpy.generic, numpy.dtype)

reached = set()
classes_met = set()


def is_core(kind):
    return kind.__module__.startswith("cuda.core")


def public_members(kind):
    """Each member's name, after the class that defines it."""
    members = {}
    for base in filter(is_core, reversed(kind.__mro__)):
        names = [*vars(base), *vars(base).get("__annotations__", ())]
        title = f"system.{base.__name__}" if ".system" in base.__module__ else base.__name__
        members |= {name: f"{title}.{name}" for name in names if not name.startswith("_")}
    return {} if hasattr(kind, "__members__") else members


_members_of = functools.cache(public_members)


def note(owner, name=None):
    kind = owner if isinstance(owner, type) else type(owner)
    if is_core(kind):
        classes_met.add(kind)
        reached.update(base.__name__ for base in kind.__mro__)
        reached.add(_members_of(kind).get(name))
    elif inspect.ismodule(owner):
        reached.add(name)


def lineage(kind):
    """NVML's errors have the names of Python's own."""
    return [base.__name__ if base.__module__ != "builtins" else f"builtins.{base.__name__}" for base in kind.__mro__]


def _works(function, value):
    try:
        function(value)
    except TypeError:
        return False
    return True


class Description:
    """`facts` maps a path, such as `.device.device_id`, to a text, or to the classes of an object or an exception."""

    def __init__(self, hides_numbers=False):
        self.facts = {}
        self.hides_numbers = hides_numbers

    def add_error(self, path, error):
        note(error)
        self.facts[path] = {"raises": lineage(type(error)), "text": str(error)[:200]}

    def add(self, path, value, depth=1):
        kind = type(value)
        note(value)
        if isinstance(value, enum.Enum) or hasattr(kind, "__members__"):
            self.facts[path] = f"{kind.__name__}.{value.name}"
        elif isinstance(value, PLAIN):
            self.facts[path] = self._plain(value)
        elif isinstance(value, numpy.ndarray | array.array):
            self.facts[path] = f"{kind.__name__} {value.tolist()}"
        elif isinstance(value, tuple) and hasattr(kind, "_fields"):
            self.facts[path] = f"{kind.__name__}{kind._fields}"
            self._add_items(path, value, depth)
            reached.update(_members_of(kind).values())
        elif is_core(kind):
            self._add_object(path, value, depth)
        elif isinstance(value, tuple | list | dict | set | frozenset):
            self.facts[path] = f"{kind.__name__} of {len(value)}"
            self._add_items(path, value, depth)
        else:
            self.facts[path] = kind.__name__

    def _plain(self, value):
        if self.hides_numbers and type(value) in (int, float):
            return type(value).__name__
        text = repr(value)
        return text if len(text) < 200 else f"{type(value).__name__} {hashlib.sha256(text.encode()).hexdigest()[:12]}"

    def _add_items(self, path, values, depth):
        if isinstance(values, collections.abc.Set):
            self.facts[f"{path}{{}}"] = str(sorted(type(each).__name__ for each in values))
            return
        for key, each in values.items() if isinstance(values, dict) else enumerate(values):
            self.add(f"{path}[{key!r}]", each, depth)

    def _add_object(self, path, value, depth):
        kind = type(value)
        self.facts[path] = {"is a": lineage(kind)}
        if isinstance(value, tuple | collections.abc.Set):
            self._add_items(path, value, depth)
        if not depth:
            return
        # A fact that is left out on NVIDIA's side is not asked of ours.
        for ability in (hash, weakref.ref):
            if f"{kind.__name__}.{ability.__name__}" not in HAS_EFFECT and _works(ability, value):
                self.facts[f"{ability.__name__}({path})"] = "works"
        self.facts[f"bool({path})"] = str(bool(value))
        own = {name: None for name in getattr(value, "__dict__", ()) if not name.startswith("_")}
        for name, member in (own | _members_of(kind)).items():
            if member not in HAS_EFFECT and not callable(getattr(kind, name, None)):
                self._add_property(f"{path}.{name}", value, name, depth)

    def _add_property(self, path, owner, name, depth):
        note(owner, name)
        try:
            value, again = getattr(owner, name), getattr(owner, name)
        except Exception as error:
            self.add_error(path, error)
            return
        if name in VOLATILE:
            is_null = hasattr(value, "__int__") and "handle" in name and not int(value)
            self.facts[path] = (
                f"{'null ' if is_null else ''}{'int' if isinstance(value, int) else type(value).__name__}"
            )
            return
        self.add(path, value, depth - 1)
        if value is again and is_core(type(value)) and not isinstance(value, enum.Enum):
            self.facts[f"{path} is kept"] = "works"
