"""The two linkers, nvJitLink and the driver's, behind one interface."""

from __future__ import annotations

import os

from cuda.core._base.errors import CUDAError
from cuda.core._base.ownership import own
from cuda.core._base.versions import BUILD_MAJOR, UnsupportedVersionError

from . import workers
from .native import attach_log, log_text, read_output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .linker_options import LinkerOptions

_DRIVER_LOG_SIZE = 1 << 16
_INSTALL_NVJITLINK = f'Install nvJitLink: pip install "cuda-toolkit[nvjitlink]=={BUILD_MAJOR}.*"'
_known_version: list[tuple[int, ...] | None] = []


def nvjitlink_version() -> tuple[int, ...] | None:
    """None if the library is absent, or is older than 12.3 and so cannot tell its version."""
    if not _known_version:
        from cuda.bindings import nvjitlink
        from cuda.bindings.errors import FunctionNotFoundError
        from cuda.pathfinder import DynamicLibNotFoundError

        try:
            _known_version.append(tuple(nvjitlink.version()))
        except (DynamicLibNotFoundError, FunctionNotFoundError):
            _known_version.append(None)
    return _known_version[0]


def _require_nvjitlink(minimum: tuple[int, int], feature: str) -> None:
    if (version := nvjitlink_version() or (0, 0)) < minimum:
        needed, loaded = (".".join(map(str, parts)) for parts in (minimum, version))
        raise UnsupportedVersionError(f"{feature} needs nvJitLink {needed} or newer, but {loaded} is loaded")


def _destroy(handle: int, worker: workers.Worker, token: object) -> None:
    from cuda.bindings import nvjitlink

    worker.users.discard(token)
    worker.call(nvjitlink.destroy, handle)


class NvJitLinkBackend:
    """nvJitLink leaves a pointer into an unfinished or failed link on the thread that called it (seen in 13.5).

    If another thread then completes or destroys that link, as the collector may, the first thread's next link crashes.
    So one worker makes every call for a link, from its creation to its destruction.
    """

    def __init__(self, options: LinkerOptions) -> None:
        from cuda.bindings import nvjitlink

        self._api = nvjitlink
        flags = [os.fsdecode(flag) for flag in options.as_bytes()]
        if options.incremental:
            _require_nvjitlink((13, 2), "incremental=True")
            # Before 13.6, nvJitLink's cache is not reliable for incremental links of LTO-IR.
            if options.link_time_optimization and not options.no_cache and (nvjitlink_version() or ()) < (13, 6):
                flags.append("-no-cache")
        self._worker, token = workers.least_used(), object()
        try:
            handle = self._worker.call(nvjitlink.create, len(flags), flags)
        except nvjitlink.nvJitLinkError as error:
            error.add_note(f"nvJitLink refused these options: {' '.join(flags)}")
            raise
        self.state = own(_destroy, handle, self._worker, token, is_host_only=True)
        self._worker.users.add(token)

    def add(self, code_type: str, image: bytes, name: str) -> None:
        self._call(self._api.add_data, getattr(self._api.InputType, code_type.upper()), image, len(image), name)

    def check_target(self, target: str) -> None:
        if target == "ltoir":
            _require_nvjitlink((13, 3), 'target_type="ltoir"')

    def complete(self) -> None:
        self._call(self._api.complete)

    def output(self, target: str) -> bytes:
        return bytes(self._call(self._read, f"linked_{target}"))

    def logs(self) -> dict[str, str]:
        handle = self.state.handle
        logs: dict[str, str] = self._worker.call(
            lambda: {kind: log_text(self._read(handle, f"{kind}_log")) for kind in ("error", "info")}
        )
        return logs

    def _read(self, handle: int, what: str) -> bytes:
        return read_output(handle, getattr(self._api, f"get_{what}_size"), getattr(self._api, f"get_{what}"))

    def _call(self, function: Any, *args: object) -> Any:
        try:
            return self._worker.call(function, self.state.handle, *args)
        except self._api.nvJitLinkError as error:
            attach_log(error, "nvJitLink error", self.logs()["error"])
            raise


class DriverBackend:
    """It needs a current context, and links no LTO-IR."""

    def __init__(self, options: LinkerOptions) -> None:
        from cuda.core._base import driver

        if unsupported := options._unsupported("driver"):
            raise ValueError(f"The driver's linker does not support {', '.join(unsupported)}. {_INSTALL_NVJITLINK}")
        self._api = driver
        self._logs = {"info": bytearray(_DRIVER_LOG_SIZE), "error": bytearray(_DRIVER_LOG_SIZE)}
        self._cubin = b""
        settings: dict[str, object] = {}
        for kind, buffer in self._logs.items():
            settings[f"{kind.upper()}_LOG_BUFFER"] = buffer
            settings[f"{kind.upper()}_LOG_BUFFER_SIZE_BYTES"] = len(buffer)
        for flag in options._flags("driver"):
            name, _, value = flag.partition("=")
            settings[name.removeprefix("CU_JIT_")] = int(value)
        if options.arch:
            number = options.arch.partition("_")[2].replace("a", "A").replace("f", "F")
            if not hasattr(driver.JitTarget, f"TARGET_COMPUTE_{number}"):
                raise ValueError(f"The driver's linker does not know arch={options.arch!r}")
            settings["TARGET"] = getattr(driver.JitTarget, f"TARGET_COMPUTE_{number}")
        keys = [getattr(driver.JitOption, name) for name in settings]
        state = self._call(driver.link_create_v2, len(keys), keys, list(settings.values()))
        self.state = own(driver.link_destroy, state)

    def add(self, code_type: str, image: bytes, name: str) -> None:
        if code_type == "ltoir":
            raise ValueError(f"The driver's linker cannot link the LTO-IR {name!r}. {_INSTALL_NVJITLINK}")
        if code_type == "ptx":
            image = image.rstrip(b"\0") + b"\0"
        kind = getattr(self._api.JitInputType, f"INPUT_{code_type.upper().replace('FATBIN', 'FATBINARY')}")
        self._call(
            self._api.link_add_data_v2, self.state.handle, kind, image, len(image), os.fsencode(name), 0, None, None
        )

    def check_target(self, target: str) -> None:
        """Other targets need options that were refused at construction."""

    def complete(self) -> None:
        self._cubin = self._call(self._api.link_complete, self.state.handle)

    def output(self, target: str) -> bytes:
        return self._cubin

    def logs(self) -> dict[str, str]:
        return {kind: log_text(log) for kind, log in self._logs.items()}

    def _call(self, function: Any, *args: object) -> Any:
        try:
            return function(*args)
        except CUDAError as error:
            attach_log(error, "Linker error", self.logs()["error"])
            raise
