"""CUDA C++, through NVRTC."""

from __future__ import annotations

import os

from cuda.core._base.errors import NVRTCError, nvrtc_status_name
from cuda.core._base.ownership import Resource, own
from cuda.core._base.versions import UnsupportedVersionError

from . import nvrtc, toolchain
from .includes import Includes, may_include
from .job import Job, encoded
from .native import Compiled, attach_log, log_text, without_nvrtc_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .precompiled import Precompiler

_Status = nvrtc.Result
_FIRST_WITH_BUNDLED_HEADERS = (13, 3)
_LTO_FLAG = b"--dlink-time-opt"
_MISSING_HEADER = "open source file"


class NvrtcBackend:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._program: Resource | None = None
        self._is_spent = False  # A program takes no name expressions once it has been compiled.
        self._saved_path = job.save_source()
        self._precompiler: Precompiler | None = None
        self.pch_status: str | None = None
        if job.precompiles and may_include(job):
            from . import precompiled

            self._precompiler = precompiled.Precompiler(job) if precompiled.is_possible(job) else None

    @property
    def handle(self) -> Any:
        from cuda.bindings.nvrtc import nvrtcProgram

        return nvrtcProgram(self._address)

    @property
    def _address(self) -> int:
        self._program = self._program or self._create({})
        return self._program.handle

    def compile(self, target: str, names: list[str | bytes]) -> Compiled:
        self.pch_status = None
        flags, headers = self._flags(target), dict[str, bytes]()
        status, log = self._run(flags, names, headers)
        while status == _Status.ERROR_COMPILATION and self._add_remedy(log, flags, headers):
            status, log = self._run(flags, names, headers)
        is_about_probes = self._job.appendix and "__nv_name_map" in log  # Then the caller tries again without them.
        if status and self._precompiler and self._precompiler.was_used and not is_about_probes:
            status, log = self._attempt(flags, names, headers)  # Only a plain compile may refuse a source.
        wants_pch = self._job.options.pch or self._job.options.create_pch
        if not status and wants_pch and self._grow_pch_heap():
            status, log = self._run(flags, names, headers)
        if status:
            raise self._error(status, log)
        if wants_pch:
            outcomes: dict[int, str] = {
                _Status.SUCCESS: "created",
                _Status.ERROR_NO_PCH_CREATE_ATTEMPTED: "not_attempted",
            }
            self.pch_status = outcomes.get(nvrtc.get_pch_create_status(self._address), "failed")
        symbols = [nvrtc.get_lowered_name(self._address, encoded(name)) for name in names]
        return Compiled(getattr(nvrtc, f"get_{target}")(self._address), log, symbols)

    def _add_remedy(self, log: str, flags: list[bytes], headers: dict[str, bytes]) -> bool:
        """Say whether there was a new one. Each costs time or could change a good source, so it awaits a failure."""
        from . import standard_headers

        includes, before = Includes(self._job), (len(flags), len(headers))
        headers |= includes.without_byte_order_marks()
        implied = standard_headers.implied_by(log)
        if implied or standard_headers.is_missed(log):
            own_names = {os.path.basename(path) for path in includes.files}
            headers |= {name: text for name, text in standard_headers.stand_ins().items() if name not in own_names}
            wanted = [*self._toolkit_flags(), *(f"--pre-include={name}".encode() for name in implied)]
            flags += [flag for flag in wanted if flag not in flags]
        # Pasted source often includes the driver's header, whose functions are the host's.
        if "cuda.h(" in log and "-default-device" in log and b"-default-device" not in flags:
            flags.append(b"-default-device")
        if (len(flags), len(headers)) == before and _MISSING_HEADER in log and self._should_try_bundled_headers():
            flag = os.fsencode(toolchain.bundled_headers_flag())
            flags += [] if flag in flags else [flag]
        return (len(flags), len(headers)) != before

    def _toolkit_flags(self) -> list[bytes]:
        folders = [] if self._job.options.use_bundled_headers else toolchain.header_folders()
        return [b"--include-path=" + os.fsencode(folder) for folder in folders]

    def _flags(self, target: str) -> list[bytes]:
        options = self._job.options
        if options.use_bundled_headers and (version := nvrtc.version()) < _FIRST_WITH_BUNDLED_HEADERS:
            raise UnsupportedVersionError(
                f"use_bundled_headers needs NVRTC 13.3 or newer, but {version[0]}.{version[1]} is loaded"
            )
        # NVRTC makes either LTO-IR or machine code, and returns nothing when asked for the other. The target decides.
        flags = [flag for flag in options.as_bytes("nvrtc") if flag != _LTO_FLAG]
        if target == "ltoir":
            flags.append(_LTO_FLAG)
        elif options.link_time_optimization and options.relocatable_device_code is None:
            flags.append(b"--relocatable-device-code=true")
        return flags + self._toolkit_flags() if may_include(self._job) else flags

    def _create(self, headers: dict[str, bytes], preamble_size: int = 0) -> Resource:
        names = [os.fsencode(name) for name in headers]
        file_name = os.fsencode(self._job.file_name)
        preamble, rest = self._job.code[:preamble_size], self._job.code[preamble_size:]
        marks, line = b"#pragma nv_hdrstop\n" if preamble else b"", preamble.count(b"\n") + 1
        if self._saved_path:
            quoted = os.fsencode(self._saved_path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            marks += b'#line %d "%s"\n' % (line, quoted)
        elif preamble:
            marks += b"#line %d\n" % line
        source = preamble + marks + rest + self._job.appendix
        created = nvrtc.create_program(source, file_name, list(headers.values()), names)
        return own(nvrtc.destroy_program, created, is_host_only=True)

    def _run(self, flags: list[bytes], names: list[str | bytes], headers: dict[str, bytes]) -> tuple[int, str]:
        if self._precompiler is None:
            return self._attempt(flags, names, headers)

        def attempt(more_flags: list[bytes], preamble_size: int) -> tuple[int, str, int]:
            return *self._attempt(flags + more_flags, names, headers, preamble_size), self._address

        return self._precompiler.run(attempt, flags, headers)

    def _attempt(
        self, flags: list[bytes], names: list[str | bytes], headers: dict[str, bytes], preamble_size: int = 0
    ) -> tuple[int, str]:
        if self._is_spent or preamble_size:
            self._program = self._create(headers, preamble_size)
        self._is_spent = True
        for name in dict.fromkeys(map(encoded, names)):
            nvrtc.add_name_expression(self._address, name)
        program, flags, status = self._address, without_nvrtc_cache(flags), 0
        try:
            nvrtc.compile_program(program, flags)
        except NVRTCError as error:
            status = error._status
        log = log_text(nvrtc.get_program_log(program))
        return status, log.replace(self._saved_path, self._job.file_name) if self._saved_path else log

    def _should_try_bundled_headers(self) -> bool:
        if self._job.options.use_bundled_headers or nvrtc.version() < _FIRST_WITH_BUNDLED_HEADERS:
            return False
        return not toolchain.has_core_headers()

    def _grow_pch_heap(self) -> bool:
        if nvrtc.get_pch_create_status(self._address) != _Status.ERROR_PCH_CREATE_HEAP_EXHAUSTED:
            return False
        nvrtc.set_pch_heap_size(nvrtc.get_pch_heap_size_required(self._address))
        return True

    def _error(self, status: int, log: str) -> Exception:
        error = attach_log(NVRTCError(f"{status}: {nvrtc_status_name(status)}"), "Compilation", log)
        if _MISSING_HEADER in log and not toolchain.has_core_headers():
            major = nvrtc.version()[0]
            wheels = f"cuda-toolkit[cudart,cccl,{'nvcc' if major == 12 else 'crt'}]=={major}.*"
            error.add_note(f'The CUDA headers were not found. If this is one of them: pip install "{wheels}"')
        elif b"\n" not in self._job.code and self._job.code.endswith((b".cu", b".cuh", b".cpp")):
            error.add_note("A str is taken as the source itself. To compile a file, pass a pathlib.Path.")
        return error
