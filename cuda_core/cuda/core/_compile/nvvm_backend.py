"""NVVM IR, through libNVVM."""

from __future__ import annotations

from cuda.bindings import nvvm
from cuda.core._base.ownership import Resource, own

from . import toolchain
from .job import Job
from .native import Compiled, attach_log, log_text, read_output
from .sources import read_file


class NvvmBackend:
    pch_status = None

    def __init__(self, job: Job) -> None:
        self._job = job
        self._program: Resource | None = None
        self._is_spent = False

    @property
    def handle(self) -> int:
        self._program = self._program or self._create()
        return self._program.handle

    def compile(self, target: str, names: list[str | bytes]) -> Compiled:
        flags = [flag.decode() for flag in self._job.options.as_bytes("nvvm", target)]
        if self._is_spent:
            self._program = None
        self._is_spent = True
        program = self.handle
        try:
            nvvm.verify_program(program, len(flags), flags)
            if self._job.options.use_libdevice:
                libdevice = read_file(toolchain.libdevice_path())
                nvvm.lazy_add_module_to_program(program, libdevice, len(libdevice), "libdevice")
            nvvm.compile_program(program, len(flags), flags)
        except nvvm.nvvmError as error:
            attach_log(error, "NVVM program", self._log())
            raise
        return Compiled(read_output(program, nvvm.get_compiled_result_size, nvvm.get_compiled_result), self._log())

    def _create(self) -> Resource:
        program = own(nvvm.destroy_program, nvvm.create_program(), is_host_only=True)
        for name, source in [(self._job.file_name, self._job.code), *self._job.extra_sources]:
            nvvm.add_module_to_program(program.handle, source, len(source), name)
        return program

    def _log(self) -> str:
        return log_text(read_output(self.handle, nvvm.get_program_log_size, nvvm.get_program_log))
