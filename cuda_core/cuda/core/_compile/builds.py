"""From source to loadable code, with the types of its kernels and variables. Both come from the cache if they can."""

from __future__ import annotations

import os

from . import probes
from .cache_key import option_obstacle
from .disk_cache import FileStreamProgramCache
from .program import Program
from .symbols import KERNEL, Symbol, read_table, symbols_in, write_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from _typeshed import SupportsWrite

    from .caches import ProgramCacheResource
    from .native import Compiled
    from .object_code import ObjectCode
    from .program_options import ProgramOptions
    from .sources import Code

_CODE_TYPE_OF_SUFFIX = {".ptx": "ptx", ".ll": "nvvm", ".bc": "nvvm"}
# What is added to the code's key, for the table of every symbol or of only those that were named. Format version 1.
_WHOLE_TABLE, _NAMED_TABLE = b"+module1", b"+kernels1"


def code_type_of(source: Code) -> str:
    suffix = os.path.splitext(source)[1] if isinstance(source, os.PathLike) else ""
    return _CODE_TYPE_OF_SUFFIX.get(suffix.lower(), "c++")


def choose_cache(cache: ProgramCacheResource | bool | None) -> ProgramCacheResource | None:
    if not isinstance(cache, bool):
        return cache
    is_disabled = os.environ.get("CUDA_CORE_DISABLE_CACHE", "").strip().lower() not in ("", "0", "false", "no", "off")
    return FileStreamProgramCache() if cache and not is_disabled else None


class Builder(Program):
    """A program whose compilation also answers type probes."""

    def __init__(self, code: Code, code_type: str, options: ProgramOptions | dict[str, Any] | None) -> None:
        super().__init__(code, code_type, options)
        self._job.precompiles = True
        self._is_whole = False
        self._last_key: bytes | None = None
        self._answers: dict[str, str] = {}  # By probe. One that failed has an empty answer.

    def build(
        self,
        names: list[str],
        cache: ProgramCacheResource | bool | None,
        logs: SupportsWrite[str] | None,
        *,
        whole: bool,
    ) -> tuple[ObjectCode, list[Symbol]]:
        """Return the code, with the symbols of `names` and, if `whole`, of all the rest."""
        job, self._is_whole = self._job, whole
        store = None if option_obstacle(job) else choose_cache(cache)
        wants_ptx = job.code_type != "ptx" and str(job.options.arch).startswith("compute_")
        target = "ptx" if wants_ptx or job.code_type == "nvvm" else "cubin"
        code = self.compile(target, names, logs, cache=store)
        if job.code_type == "c++":
            return code, self._symbols(code, target, store)
        if code.code_type == "ptx" and not wants_ptx:
            # NVVM stops at PTX, which a driver older than the compiler would refuse.
            options = job.options.__replace__(extra_sources=None, numba_debug=None, extra_flags=None)
            with Program(code._read().decode(), "ptx", options) as ptx:
                code = ptx.compile("cubin", logs=logs, cache=store)
        return code, symbols_in(code._read()) if whole else []

    def _key(self, target: str, names: list[str | bytes], *, compiled: bool) -> bytes | None:
        key = super()._key(target, names, compiled=compiled)
        self._last_key = key if not compiled or key == self._last_key else None
        return key

    def _run(self, target: str, names: list[str | bytes], appendix: bytes = b"") -> Compiled:
        if self._job.code_type != "c++":
            return super()._run(target, names)
        guesses = probes.likely_probes(self._job.code) if self._is_whole else []
        return self._run_with(target, names, [*(probes.kernel_probe(str(name)) for name in names), *guesses])

    def _run_with(self, target: str, names: list[str | bytes], wanted: list[str]) -> Compiled:
        """A probe that does not compile is dropped, so that it never fails a source that is right."""
        from cuda.core._base.errors import NVRTCError

        self._answers |= dict.fromkeys(wanted, "")
        while wanted:
            try:
                compiled = super()._run(target, [*names, *wanted], probes.SOURCE)
            except NVRTCError as error:
                rest = [probe for probe in wanted if probe not in error.log]
                if rest == wanted and probes.FILE_NAME not in error.log and "__nv_name_map" not in error.log:
                    raise
                wanted = [] if rest == wanted else rest
            else:
                self._answers.update(zip(wanted, map(bytes.decode, compiled.symbols[len(names) :]), strict=True))
                del compiled.symbols[len(names) :]
                return compiled
        return super()._run(target, names)

    def _symbols(self, code: ObjectCode, target: str, store: ProgramCacheResource | None) -> list[Symbol]:
        suffix = _WHOLE_TABLE if self._is_whole else _NAMED_TABLE
        if store is not None and self._last_key and (table := store.get(self._last_key + suffix)) is not None:
            return read_table(bytes(table))
        named = {symbol.decode(): name for name, symbol in code.symbol_mapping.items()}
        symbols = self._listed(code, named)
        names = {symbol: named.get(symbol.symbol, symbol.name) for symbol in symbols}
        wanted = {
            symbol: (probes.kernel_probe if symbol.kind == KERNEL else probes.variable_probe)(name)
            for symbol, name in names.items()
            if not name.startswith("_Z")
        }
        self._ask(code, target, wanted)
        unanswered = (symbol for symbol in wanted if symbol.kind == KERNEL and symbol.answer == "-")
        casts = {symbol: probes.overload_probe(names[symbol], symbol.symbol, self._job.code) for symbol in unanswered}
        self._ask(code, target, {symbol: probe for symbol, probe in casts.items() if probe})
        if store is not None and self._last_key and symbols:
            store[self._last_key + suffix] = write_table(symbols)
        return symbols

    def _listed(self, code: ObjectCode, named: dict[str, str]) -> list[Symbol]:
        found = {symbol: Symbol(KERNEL, symbol, name) for symbol, name in named.items()}
        guessed = [probes.subject(probe) for probe, answer in self._answers.items() if answer]
        for symbol in symbols_in(code._read(), guessed) if self._is_whole else ():
            # The symbol of what is `extern "C"` leaves out its namespace.
            namesakes = [name for name in guessed if name.rpartition("::")[2] == symbol.symbol]
            symbol.name = namesakes[0] if len(namesakes) == 1 else symbol.name
            if not probes.is_local_constant(symbol.symbol, self._job.code):
                found[symbol.symbol] = symbol
        return list(found.values())

    def _ask(self, code: ObjectCode, target: str, wanted: dict[Symbol, str]) -> None:
        """Give each symbol the answer to its probe, compiling again for those that have not been tried."""
        expressions: list[str | bytes] = list(code.symbol_mapping)
        if missing := list(dict.fromkeys(probe for probe in wanted.values() if probe not in self._answers)):
            self._run_with(target, expressions, missing)
            if self._last_key:
                self._key(target, expressions, compiled=True)  # A header may have been saved meanwhile.
        shared = list(wanted.values())
        for symbol, probe in wanted.items():
            # Were a probe that names two symbols to compile, nothing would say which it answers for.
            symbol.answer = (self._answers[probe] if shared.count(probe) == 1 else "") or "-"
