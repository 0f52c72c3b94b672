"""PTX, through whichever linker there is."""

from __future__ import annotations

from .job import Job
from .linker import Linker
from .linker_options import LinkerOptions
from .native import Compiled
from .object_code import ObjectCode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PtxBackend:
    pch_status = None

    def __init__(self, job: Job) -> None:
        self._job = job
        self._linker: Linker | None = None

    @property
    def handle(self) -> Any:
        return self._open().handle

    def compile(self, target: str, names: list[str | bytes]) -> Compiled:
        linker = self._open()
        return Compiled(linker.link(target)._read(), linker.get_info_log())

    def _open(self) -> Linker:
        """A linker assembles PTX as soon as it is given some, which a cache hit must not pay for."""
        if self._linker is None:
            given = self._job.options
            options = {name: getattr(given, name) for name, row, _ in given._given() if "ptx" in row.flags}
            options["time"] = "time" in options  # The linker logs its timings, and takes no file.
            ptx = ObjectCode.from_ptx(self._job.code, name=self._job.file_name)
            self._linker = Linker(ptx, options=LinkerOptions(**options))
        return self._linker
