"""CUDA C++, through NVRTC."""

from __future__ import annotations

import os

from cuda.bindings import nvrtc
from cuda.core._base.errors import NVRTCError, handle_return
from cuda.core._base.ownership import Resource, own
from cuda.core._base.versions import UnsupportedVersionError

from . import toolchain
from .includes import Includes, may_include
from .job import Job, encoded
from .native import Compiled, attach_log, log_text, read_output, without_nvrtc_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Status = nvrtc.nvrtcResult
_FIRST_WITH_BUNDLED_HEADERS = (13, 3)
_LTO_FLAG = b"--dlink-time-opt"
_MISSING_HEADER = "open source file"


def _version() -> tuple[int, ...]:
    return tuple(handle_return(nvrtc.nvrtcVersion()))


def _output(program: Any, kind: str) -> bytes:
    size_of, read = getattr(nvrtc, f"nvrtcGet{kind}Size"), getattr(nvrtc, f"nvrtcGet{kind}")
    return read_output(
        program, lambda handle: handle_return(size_of(handle)), lambda handle, into: handle_return(read(handle, into))
    )


class NvrtcBackend:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._program: Resource | None = None
        self._is_spent = False  # A program takes no name expressions once it has been compiled.
        self.pch_status: str | None = None

    @property
    def handle(self) -> Any:
        self._program = self._program or self._create({})
        return nvrtc.nvrtcProgram(self._program.handle)

    def compile(self, target: str, names: list[str | bytes]) -> Compiled:
        self.pch_status = None
        flags, headers = self._flags(target), dict[str, bytes]()
        status, log = self._run(flags, names, headers)
        # These remedies cost time, so they wait for a failure.
        if status == _Status.NVRTC_ERROR_COMPILATION and (headers := Includes(self._job).without_byte_order_marks()):
            status, log = self._run(flags, names, headers)
        if status == _Status.NVRTC_ERROR_COMPILATION and _MISSING_HEADER in log and self._should_try_bundled_headers():
            flags.append(os.fsencode(toolchain.bundled_headers_flag()))
            status, log = self._run(flags, names, headers)
        wants_pch = self._job.options.pch or self._job.options.create_pch
        if not status and wants_pch and self._grow_pch_heap():
            status, log = self._run(flags, names, headers)
        if status:
            raise self._error(status, log)
        if wants_pch:
            outcomes = {_Status.NVRTC_SUCCESS: "created", _Status.NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED: "not_attempted"}
            self.pch_status = outcomes.get(nvrtc.nvrtcGetPCHCreateStatus(self.handle)[0], "failed")
        symbols = [handle_return(nvrtc.nvrtcGetLoweredName(self.handle, encoded(name))) for name in names]
        return Compiled(_output(self.handle, target.upper()), log, symbols)

    def _flags(self, target: str) -> list[bytes]:
        options = self._job.options
        if options.use_bundled_headers and (version := _version()) < _FIRST_WITH_BUNDLED_HEADERS:
            raise UnsupportedVersionError(
                f"use_bundled_headers needs NVRTC 13.3 or newer, but {version[0]}.{version[1]} is loaded"
            )
        # NVRTC makes either LTO-IR or machine code, and returns nothing when asked for the other. The target decides.
        flags = [flag for flag in options.as_bytes("nvrtc") if flag != _LTO_FLAG]
        if target == "ltoir":
            flags.append(_LTO_FLAG)
        elif options.link_time_optimization and options.relocatable_device_code is None:
            flags.append(b"--relocatable-device-code=true")
        if may_include(self._job) and not options.use_bundled_headers:
            flags += [b"--include-path=" + os.fsencode(folder) for folder in toolchain.header_folders()]
        return flags

    def _create(self, headers: dict[str, bytes]) -> Resource:
        names = [os.fsencode(name) for name in headers]
        file_name = os.fsencode(self._job.file_name)
        created = nvrtc.nvrtcCreateProgram(self._job.code, file_name, len(headers), list(headers.values()), names)
        return own(nvrtc.nvrtcDestroyProgram, handle_return(created), is_host_only=True)

    def _run(self, flags: list[bytes], names: list[str | bytes], headers: dict[str, bytes]) -> tuple[_Status, str]:
        if self._is_spent:
            self._program = self._create(headers)
        self._is_spent = True
        for name in dict.fromkeys(map(encoded, names)):
            handle_return(nvrtc.nvrtcAddNameExpression(self.handle, name))
        flags = without_nvrtc_cache(flags)
        (status,) = nvrtc.nvrtcCompileProgram(self.handle, len(flags), flags)
        return status, log_text(_output(self.handle, "ProgramLog"))

    def _should_try_bundled_headers(self) -> bool:
        if self._job.options.use_bundled_headers or _version() < _FIRST_WITH_BUNDLED_HEADERS:
            return False
        return not toolchain.has_core_headers()

    def _grow_pch_heap(self) -> bool:
        if nvrtc.nvrtcGetPCHCreateStatus(self.handle)[0] != _Status.NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED:
            return False
        handle_return(nvrtc.nvrtcSetPCHHeapSize(handle_return(nvrtc.nvrtcGetPCHHeapSizeRequired(self.handle))))
        return True

    def _error(self, status: _Status, log: str) -> Exception:
        error = attach_log(NVRTCError(f"{int(status)}: {getattr(status, 'name', 'NVRTC error')}"), "Compilation", log)
        if _MISSING_HEADER in log and not toolchain.has_core_headers():
            wheels = f"cuda-toolkit[cudart,cccl,{'nvcc' if _version()[0] == 12 else 'crt'}]=={_version()[0]}.*"
            error.add_note(f'The CUDA headers were not found. If this is one of them: pip install "{wheels}"')
        elif b"\n" not in self._job.code and self._job.code.endswith((b".cu", b".cuh", b".cpp")):
            error.add_note("A str is taken as the source itself. To compile a file, pass a pathlib.Path.")
        return error
