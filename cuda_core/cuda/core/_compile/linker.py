"""Joining pieces of device code into one."""

from __future__ import annotations

from _thread import RLock

from . import link_backends
from .linker_options import LinkerOptions
from .object_code import ObjectCode
from .option_table import choice, copy_options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, Self

    from cuda.core.typing import CompilerBackendType


class Linker:
    """Links `ObjectCode`s with nvJitLink or, where that is not installed, with the driver.

    object_codes: the pieces to link.
    options: a `LinkerOptions`, or a dict of its fields.

    Raises `ValueError` if there are no pieces, or if the driver is the linker and lacks an option or is given LTO-IR.
    """

    def __init__(self, *object_codes: ObjectCode, options: LinkerOptions | dict[str, Any] | None = None) -> None:
        if not object_codes:
            raise ValueError("At least one ObjectCode must be given to link")
        for index, code in enumerate(object_codes):
            if not isinstance(code, ObjectCode):
                raise TypeError(f"object_codes[{index}] must be an ObjectCode, but got {type(code).__name__}")
        self._options = copy_options(LinkerOptions, options)
        if self._options.ptx and not self._options.link_time_optimization:
            raise ValueError("options.ptx requires link_time_optimization=True")
        self._input_types = {code.code_type for code in object_codes}
        self._lock = RLock()
        self._is_complete = False
        self._failure: Exception | None = None
        self._logs: dict[str, str] = {}  # Empty whenever the linker may have added to them.
        self._is_handle_out = False
        self._uses_driver = link_backends.nvjitlink_version() is None
        self._backend: link_backends.NvJitLinkBackend | link_backends.DriverBackend | None
        self._backend = (link_backends.DriverBackend if self._uses_driver else link_backends.NvJitLinkBackend)(
            self._options
        )
        for code in object_codes:
            name = code.name or (code.code if isinstance(code.code, str) else f"<{code.code_type}>")
            self._backend.add(code.code_type, code._image(), name)

    @classmethod
    def which_backend(cls) -> CompilerBackendType:
        """The linker that will be used."""
        from cuda.core.typing import CompilerBackendType

        return CompilerBackendType.NVJITLINK if link_backends.nvjitlink_version() else CompilerBackendType.DRIVER

    def link(self, target_type: str) -> ObjectCode:
        """Link the pieces, and return the result, which outlives the linker.

        target_type: "cubin" or, with `link_time_optimization`, "ptx" or "ltoir".

        Raises `ValueError` for a target that the options or the inputs rule out. A failed link raises `nvJitLinkError`,
        or `CUDAError` from the driver's linker, and `get_error_log` says why.
        """
        with self._lock:
            if self._backend is None:
                raise RuntimeError("Linker has been closed")
            target = choice("target_type", target_type, ("cubin", "ptx", "ltoir"))
            if target != "cubin" and not self._options.link_time_optimization:
                from .link_errors import LinkTargetError

                raise LinkTargetError(f"{target.upper()} output requires link_time_optimization=True")
            if target == "cubin" and self._options.ptx:
                raise ValueError('options.ptx stops the link before there is a cubin: use target_type="ptx"')
            if target == "ltoir" and (lost := self._input_types & {"ptx", "cubin"}):
                raise ValueError(f"LTOIR output would leave out the {' and '.join(sorted(lost))} inputs")
            self._backend.check_target(target)
            if self._failure:
                raise self._failure
            self._logs = {}
            if not self._is_complete:  # Neither linker can complete twice.
                try:
                    self._backend.complete()
                except Exception as error:
                    self._failure = error
                    raise
                self._is_complete = True
            try:
                return ObjectCode._init(self._backend.output(target), target, name=self._options.name)
            except Exception as error:
                if target == "ptx" and not self._options.ptx:
                    error.add_note("To link to PTX, set ptx=True in the options.")
                raise

    def get_error_log(self) -> str:
        """The linker's errors so far. They can still be read after `close`."""
        return self._log("error")

    def get_info_log(self) -> str:
        """The linker's other messages so far. They can still be read after `close`."""
        return self._log("info")

    def _log(self, kind: str) -> str:
        if (logs := self._logs) and not self._is_handle_out:
            return logs[kind]
        with self._lock:
            if self._backend and (self._is_handle_out or not self._logs):
                self._logs = self._backend.logs()
            return self._logs[kind]

    @property
    def handle(self) -> Any:
        """nvJitLink's handle, an integer, or the driver's `CUlinkState`. It is null after `close`."""
        self._is_handle_out = True
        backend = self._backend
        handle = backend.state.handle if backend else 0
        if not self._uses_driver:
            return handle
        from cuda.bindings import driver

        return driver.CUlinkState(handle)

    @property
    def is_closed(self) -> bool:
        """Whether `close()` has been called."""
        return self._backend is None

    def close(self) -> None:
        """Free the linker's memory. Closing again does nothing."""
        with self._lock:
            self._log("error")
            self._backend = self._failure = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Linker owns a compiler's handle, and cannot be pickled or copied")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
