"""The kernels and variables of one source."""

from __future__ import annotations

from _thread import RLock

from cuda.core._compile.builds import Builder, code_type_of
from cuda.core._compile.demangle import same_function
from cuda.core._compile.object_code import ObjectCode
from cuda.core._compile.program_options import ProgramOptions
from cuda.core._compile.symbols import KERNEL, Symbol, read_table, write_table
from cuda.core._everyday.instances import headers_for, headers_of, instance_name
from cuda.core._everyday.units import Unit
from cuda.core._everyday.variables import Globals
from cuda.core._objects.launch.kernel import Kernel, unloaded_kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from _typeshed import SupportsWrite

    from cuda.core._compile.caches import ProgramCacheResource
    from cuda.core._compile.sources import Code

    Key = str | tuple[Any, ...]


def compile_module(
    source: Code,
    options: ProgramOptions | dict[str, Any] | None = None,
    *,
    instances: Iterable[Key] = (),
    cache: ProgramCacheResource | bool | None = True,
    logs: SupportsWrite[str] | None = None,
) -> Module:
    """Compile `source` for the current device, or find it in the cache on disk.

    source: CUDA C++ text, or a `pathlib.Path`.
    options: a `ProgramOptions`, or a dict of its fields.
    instances: of templates, such as `("scale", np.float32, 4)`, to compile now and not at their first use.
    cache: another cache to use, or False for none.
    logs: a text stream for the compiler's warnings. A cache hit writes nothing to it.

    Raises as `Program.compile` does: `NVRTCError`, with the log, for C++ that does not compile.
    """
    if isinstance(instances, str):
        raise TypeError(f"instances must be a list: pass [{instances!r}]")
    names = sorted({instance_name(key) for key in instances})
    with Builder(source, code_type_of(source), options) as builder:
        job = builder._job
        text = job.code.decode("utf-8", "surrogateescape") if job.code_type == "c++" else None
        module = Module._make(text, job.options.__replace__(name=job.file_name), cache)
        job.code += headers_for(names)
        module._add(Unit(*builder.build(names, cache, logs, whole=True)))
    return module


class Module:
    """Compiled source, from `compile_module`. `module["name"]` is a kernel, as is `module["name", dtype, 4]`.

    It can be pickled, with the instances that have been compiled so far, and without its variables' values.

    Looking up a kernel raises `KeyError` for an unknown or ambiguous name, `NVRTCError` for an instance that does not
    compile, and `RuntimeError` for a new instance that can no longer share the module's variables.
    """

    _source: str | None  # None unless it is C++.
    _options: ProgramOptions
    _cache: ProgramCacheResource | bool | None
    _units: list[Unit]
    _kernels: dict[str, Kernel]  # By symbol.
    _symbols: dict[str, dict[str, Symbol]]  # By each name with no spaces, and then by symbol.
    _found: dict[Any, Kernel]
    _globals: Globals
    _lock: RLock

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Module cannot be made directly: use compile_module()")

    @classmethod
    def _make(cls, source: str | None, options: ProgramOptions, cache: ProgramCacheResource | bool | None) -> Module:
        self = object.__new__(cls)
        self._source, self._options, self._cache = source, options, cache
        self._units, self._kernels, self._symbols, self._found, self._lock = [], {}, {}, {}, RLock()
        self._globals = Globals(self._units, self._lock)
        return self

    @property
    def globals(self) -> Globals:
        """The `__device__`, `__constant__` and `__managed__` variables on the current device, by name."""
        return self._globals

    def __getitem__(self, key: Key) -> Kernel:
        try:
            return self._found[key]
        except (KeyError, TypeError):
            name = instance_name(key)
        with self._lock:
            function, parameters = _split(name)
            if _compact(function) not in self._symbols and "<" in function and self._source is not None:
                self._instantiate(self._source, function)
            kernel = self._found[key] = self._kernels[self._choose(function, parameters).symbol]
        return kernel

    def __contains__(self, key: Key) -> bool:
        """Whether the kernel has been compiled."""
        return _compact(instance_name(key)) in self._symbols

    def __iter__(self) -> Iterator[str]:
        """The names of the kernels that have been compiled."""
        return iter(sorted({symbol.name for named in list(self._symbols.values()) for symbol in named.values()}))

    def __repr__(self) -> str:
        return f"<Module for {self._options.arch}: {', '.join(self) or 'no kernels yet'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from cuda.core._base.pickling import pickled

        options = {name: value for name, value in vars(self._options).items() if value is not None}
        with self._lock:
            units = [(unit.code, write_table(unit.symbols)) for unit in self._units]
        return pickled("module", self._source, options, units, self._cache not in (False, None))

    def _choose(self, name: str, parameters: str) -> Symbol:
        matches = choices = list(self._symbols.get(_compact(name), {}).values())
        signatures = [self._kernels[symbol.symbol].signature or "" for symbol in choices if parameters or choices[1:]]
        if parameters:
            endings = (_compact(_split(text)[1]) for text in signatures)
            matches = [each for each, ending in zip(choices, endings, strict=True) if ending == _compact(parameters)]
        if len(matches) == 1:
            return matches[0]
        if choices:
            raise KeyError(f"{name} must be one of {' or '.join(map(repr, sorted(signatures)))}")
        raise KeyError(
            f"the module has no kernel {name}. It has {', '.join(self) or 'none yet'}. "
            f"If it is a template, give its arguments too, as in module[{name!r}, np.float32]"
        )

    def _add(self, unit: Unit) -> None:
        """Every kernel moves to code that has state. Code with none stays, as graphs may still read its constants."""
        self._units[:] = [*(each for each in self._units if not each.has_state), unit]
        aliases = {symbol.decode(): name for name, symbol in unit.code.symbol_mapping.items()}
        for symbol in (each for each in unit.symbols if each.kind == KERNEL):
            known = self._known_as(symbol)
            if known is None:
                self._kernels[symbol.symbol] = unloaded_kernel(symbol.symbol, unit.load_kernel)
                self._kernels[symbol.symbol]._declare(symbol.name, symbol.answer)
            if unit.has_state:
                self._kernels[(known or symbol).symbol]._move(symbol.symbol, unit.load_kernel)
            for name in (symbol.name, symbol.symbol, aliases.get(symbol.symbol, symbol.name)):
                self._symbols.setdefault(_compact(name), {})[(known or symbol).symbol] = known or symbol

    def _known_as(self, symbol: Symbol) -> Symbol | None:
        """The symbol of a kernel in an unnamed namespace may differ between compilations, but its parameters do not."""
        namesakes = self._symbols.get(_compact(symbol.name), {}).values()
        return next((known for known in namesakes if same_function(known.symbol, symbol.symbol)), None)

    def _build(self, source: str, names: list[str]) -> Unit:
        with Builder(source + headers_for(names).decode(), "c++", self._options) as builder:
            return Unit(*builder.build(names, self._cache, None, whole=True))

    def _variant(self, name: str, macros: dict[str, str]) -> Module:
        """The source compiled apart for one kernel, with these macros in place of any in the options.

        It needs no GPU and no lock. `_share_constants` must follow.
        """
        if self._source is None:
            raise ValueError("macros and template arguments need a module of CUDA C++")
        options, function = self._options, _split(name)[0]
        if macros:
            kept = [word for word in options._words("define_macro") if word.partition("=")[0] not in macros]
            headers = [*options._words("pre_include"), *headers_of(list(macros.values()))]
            options = options.__replace__(define_macro=[*kept, *macros.items()], pre_include=headers)
        variant = Module._make(self._source, options, self._cache)
        variant._add(variant._build(self._source, [function] if "<" in function else []))
        return variant

    def _share_constants(self, variant: Module) -> None:
        with self._lock:
            self._globals._share_with(variant._units[-1])

    def _instantiate(self, source: str, name: str) -> None:
        """Loaded code has its own copy of each variable. If a kernel can change one, all must be in the same code."""
        has_state = self._units[-1].has_state
        unit = None if has_state else self._build(source, [name])
        if unit is not None and not unit.has_state:
            self._globals._carry_over(unit, ())
            self._add(unit)
            return
        kernels = list(self._kernels.values())
        devices = {device for kernel in kernels for device in kernel._devices or ()}
        is_fixed = has_state and any(kernel._is_fixed for kernel in kernels)
        if is_fixed or (devices and self._units[-1].holds_addresses):
            reason = "a graph or a handle refers to their code" if is_fixed else "a variable holds an address"
            raise RuntimeError(
                f"{name} cannot share {', '.join(self._units[-1].state)} with the other kernels now, as {reason}: "
                f"look it up before any kernel is used, or pass instances=[{name!r}] to compile_module"
            )
        unit = self._build(source, sorted({name, *(n for each in self._units for n in each.code.symbol_mapping)}))
        self._globals._carry_over(unit, devices)
        self._add(unit)


def _split(text: str) -> tuple[str, str]:
    """A name, and any parameters in their parentheses. A template's arguments can have parentheses too."""
    depth = 0
    for at in reversed(range(len(text)) if text.endswith(")") else ()):
        depth += (text[at] == ")") - (text[at] == "(")
        if not depth:
            return text[:at], text[at:]
    return text, ""


def _compact(name: str) -> str:
    return "".join(name.split())


def receive_module(
    source: str | None, options: dict[str, Any], units: list[tuple[ObjectCode, bytes]], caches: bool
) -> Module:
    module = Module._make(source, ProgramOptions(**options), caches)
    for code, table in units:
        module._add(Unit(code, read_table(table)))
    return module
