"""Keeps winners in a program cache. docs/profiling.md has the format."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from cuda.core._compile.builds import choose_cache
from cuda.core._compile.cache_key import make_program_cache_key
from cuda.core._compile.caches import ProgramCacheResource
from cuda.core._compile.toolchain import digest
from cuda.core._everyday.module import Module
from cuda.core._objects.device import Device
from cuda.core._tools.tuning.configs import TuningConfig

# The digit is the format version. Raise it when the key's inputs or the entry change.
_SUFFIX = b"+tuning1"


def key_text(key: Any) -> str:
    """The same text in every process, and for keys that are equal."""
    if key is None:
        return "None"
    if isinstance(key, str):
        return ascii(str.__str__(key))
    if isinstance(key, tuple):
        return f"({', '.join(map(key_text, key))}{',' if len(key) == 1 else ''})"
    if isinstance(key, Integral) or type(key).__name__ in ("bool", "bool_"):
        return str(int(key))
    if isinstance(key, Real):
        number = float(key)
        if math.isnan(number):
            raise ValueError("key holds a NaN, which equals no other")
        return str(int(number) if number.is_integer() else number)
    if type(key).__name__ == "dtype" or hasattr(type(key), "isnative"):  # PyTorch's, or NumPy's.
        return str(key)
    if isinstance(key, type) and hasattr(key, "dtype"):  # Such as numpy.float32.
        return key.__name__
    raise TypeError(
        f"key must be a number, a str, a dtype or None, or a tuple of those such as a shape, not {type(key).__name__}"
    )


def _source_key(module: Module) -> bytes | None:
    """None if the source reads something that no key can cover."""
    if module._source is None:
        return digest(module._units[0].code._read())
    try:
        return make_program_cache_key(code=module._source, code_type="c++", options=module._options, target_type="ptx")
    except (ValueError, OSError):
        return None


class Winners:
    """The entry for one search. `terms` are the plain values, other than these, that its winner depends on."""

    def __init__(
        self,
        cache: ProgramCacheResource | bool | None,
        module: Module,
        configs: Sequence[TuningConfig],
        device: Device,
        terms: tuple[object, ...],
    ) -> None:
        self._by_entry = {ascii(config._identity()).encode(): config for config in configs}
        self._cache = choose_cache(cache)
        source = None if self._cache is None else _source_key(module)
        model = device.name, device.arch, device.properties.multiprocessor_count
        self._key = source and digest(source, ascii((model, terms)).encode(), *sorted(self._by_entry)) + _SUFFIX

    def read(self) -> TuningConfig | None:
        """An entry that names no candidate is a miss."""
        if self._cache is None or self._key is None:
            return None
        return self._by_entry.get(bytes(self._cache.get(self._key) or b""))

    def write(self, winner: TuningConfig) -> None:
        if self._cache is not None and self._key is not None:
            self._cache[self._key] = next(entry for entry, config in self._by_entry.items() if config is winner)
