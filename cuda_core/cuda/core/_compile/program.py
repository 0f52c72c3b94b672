"""Source code on its way to `ObjectCode`."""

from __future__ import annotations

from _thread import RLock

from .job import TARGETS, Job, check_name_expressions
from .object_code import ObjectCode
from .option_table import choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn, Self

    from _typeshed import SupportsWrite

    from cuda.core.typing import CompilerBackendType, PCHStatusType

    from .caches import ProgramCacheResource
    from .native import Compiled
    from .nvrtc_backend import NvrtcBackend
    from .nvvm_backend import NvvmBackend
    from .program_options import ProgramOptions
    from .ptx_backend import PtxBackend
    from .sources import Code

    Backend = NvrtcBackend | NvvmBackend | PtxBackend


class Program:
    """Source code and the options to compile it with. The compiler is not loaded until it is needed.

    code: the text, or a `pathlib.Path`. NVVM IR may also be bytes.
    code_type: "c++", "ptx" or "nvvm".
    options: a `ProgramOptions`, or a dict of its fields. They are copied.

    Raises `RuntimeError` for any other `code_type`.
    """

    def __init__(self, code: Code, code_type: str, options: ProgramOptions | dict[str, Any] | None = None) -> None:
        self._job = Job(code, choice("code_type", code_type, tuple(TARGETS), RuntimeError), options)
        self._backend: Backend | None = None
        self._pch_status: str | None = None
        self._is_closed = False
        self._lock = RLock()
        if self._job.code_type == "ptx" and self._job.options.numba_debug:
            import warnings

            warnings.warn('numba_debug is ignored for code_type="ptx", which the linker compiles', stacklevel=2)

    def compile(
        self,
        target_type: str,
        name_expressions: Iterable[str | bytes] = (),
        logs: SupportsWrite[str] | None = None,
        *,
        cache: ProgramCacheResource | None = None,
    ) -> ObjectCode:
        """Compile the source, and return the code.

        target_type: "cubin", "ptx" or "ltoir". PTX gives only the first, and NVVM IR only the other two.
        name_expressions: C++ names, such as `"scale<float>"`, to instantiate and to make known to `get_kernel`.
        logs: a text stream for the compiler's warnings. A cache hit writes nothing to it.
        cache: where to look for the result first, and to store it after.

        Raises `ValueError` for a target that the source or `arch` rules out. Source that does not compile raises the
        compiler's error, with its log: `NVRTCError` for C++, `nvvmError` for NVVM IR, and that of `Linker.link` for
        PTX.
        """
        self._check_open()
        target = self._job.check_target(target_type)
        names = check_name_expressions(name_expressions) if self._job.code_type == "c++" else []
        if logs is not None and not hasattr(logs, "write"):
            raise TypeError(f"logs must have a write method, but got {type(logs).__name__}")
        if cache is not None and not hasattr(cache, "get"):
            raise TypeError(f"cache must be a ProgramCacheResource or None, but got {type(cache).__name__}")

        key = None if cache is None else self._key(target, names, compiled=False)
        if cache is not None and key and (entry := cache.get(key)):
            *symbols, code = bytes(entry).split(b"\0", len(names))
            self._job.save_source()
            return self._result(code, target, names, symbols)

        if cache is not None and key and self._is_exposed_to_restrict_leak(cache):
            from . import restrict_leak

            compiled, has_leaked = restrict_leak.probe_around(lambda: self._run(target, names))
            key = None if has_leaked else key
        else:
            compiled = self._run(target, names)
        if logs is not None and compiled.log:
            logs.write(compiled.log)
        if self._job.code_type == "c++":
            from . import restrict_leak

            if self._job.options.restrict:
                restrict_leak.probe()  # So that later compiles can warn.
            else:
                restrict_leak.warn_if_known(stacklevel=2)
        # The key differs now if a header was saved meanwhile, and then nobody knows which version was compiled.
        if cache is not None and key and key == self._key(target, names, compiled=True):
            cache[key] = b"\0".join([*compiled.symbols, compiled.code])
        return self._result(compiled.code, target, names, compiled.symbols)

    def _is_exposed_to_restrict_leak(self, cache: ProgramCacheResource) -> bool:
        """The probe for it costs a small compile, so it is skipped where the answer is known or does not matter."""
        from .caches import InMemoryProgramCache
        from .toolchain import may_be_loaded

        if self._job.code_type != "c++" or self._job.options.restrict or isinstance(cache, InMemoryProgramCache):
            return False
        return may_be_loaded("nvrtc")

    def _key(self, target: str, names: list[str | bytes], *, compiled: bool) -> bytes | None:
        from .cache_key import UnknownInputsError, key_of

        try:
            key = key_of(self._job, target, names, compiled=compiled)
        except (UnknownInputsError, OSError):  # Such as a compiler that was uninstalled after it was loaded.
            return None
        # These entries start with the mangled names, so they keep clear of keys that callers fill with bare code.
        return key + b"+symbols" if names else key

    def _run(self, target: str, names: list[str | bytes], appendix: bytes = b"") -> Compiled:
        """`appendix` is C++ that follows the source."""
        with self._lock:
            self._job.appendix = appendix
            backend = self._open()
            try:
                return backend.compile(target, names)
            finally:
                self._pch_status = backend.pch_status

    def _result(self, code: bytes, target: str, names: list[str | bytes], symbols: list[bytes]) -> ObjectCode:
        return ObjectCode._init(
            code, target, name=self._job.name, symbol_mapping=dict(zip(names, symbols, strict=True))
        )

    def _check_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("Program has been closed")

    def _open(self) -> Backend:
        self._check_open()
        if self._backend is None:
            if self._job.code_type == "c++":
                from .nvrtc_backend import NvrtcBackend

                self._backend = NvrtcBackend(self._job)
            elif self._job.code_type == "nvvm":
                from .nvvm_backend import NvvmBackend

                self._backend = NvvmBackend(self._job)
            else:
                from .ptx_backend import PtxBackend

                self._backend = PtxBackend(self._job)
        return self._backend

    @property
    def backend(self) -> CompilerBackendType:
        """The compiler for this kind of source."""
        from cuda.core.typing import CompilerBackendType

        if self._job.code_type == "ptx":
            from .linker import Linker

            return Linker.which_backend()
        return CompilerBackendType.NVRTC if self._job.code_type == "c++" else CompilerBackendType.NVVM

    @property
    def handle(self) -> Any:
        """The compiler's own handle, good until the next `compile`. It is null after `close`."""
        with self._lock:
            if not self._is_closed:
                return self._open().handle
        if self._job.code_type != "c++":
            return 0
        from cuda.bindings import nvrtc

        return nvrtc.nvrtcProgram()

    @property
    def pch_status(self) -> PCHStatusType | None:
        """Whether the last `compile` made a precompiled header. None if it was not asked to."""
        if not self._pch_status:
            return None
        from cuda.core.typing import PCHStatusType

        return PCHStatusType(self._pch_status)

    @property
    def is_closed(self) -> bool:
        """Whether `close()` has been called."""
        return self._is_closed

    def close(self) -> None:
        """Free the compiler's memory. What was compiled stays usable, and closing again does nothing."""
        with self._lock:
            self._is_closed = True
            self._backend = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Program owns a compiler's handle, and cannot be pickled or copied")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Program backend='{self.backend}'>"
