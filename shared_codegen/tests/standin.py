"""Builds a library's recording stand-in, and points the bindings at it. It proves marshalling only."""

import ctypes
import functools
import importlib
import os
import subprocess

from machine import MAJOR

from bindgen.clang_session import SHIMS
from bindgen.model import Pointer
from bindgen.package import load_libraries, load_specs
from bindgen.render import standin
from bindgen.toolkits import load_toolkits

_SPECS = [spec for spec in load_specs() if MAJOR in (spec.majors or [MAJOR])]
LIBRARY_NAMES = [spec.name for spec in _SPECS]
MODULE_NAMES = [f"{face.name}.{spec.name}".lstrip(".") for spec in _SPECS for face in spec.faces]
WITH_STRUCTS = ["cudla", "cufile", "cupti", "driver", "nvml", "runtime", "v2.driver", "v2.runtime"]


@functools.cache
def model_of(name):
    """`name` is a module below `cuda.bindings`."""
    if "." in name:
        return next(face for face in model_of(name.partition(".")[2]).faces if face.module == name)
    (toolkit,) = [toolkit for toolkit in load_toolkits() if toolkit.major == MAJOR]
    return load_libraries(toolkit, [spec for spec in load_specs() if spec.name == name])[0]


def report_size(library, call, size):
    """Answers a call of a function that reports a size."""
    (function,) = [found for found in library.loaded_functions if found.symbol == call.symbol]
    position, part = next(pair for pair in enumerate(function.parameters) if isinstance(pair[1].type, Pointer))
    call.write(position, size.to_bytes(8 if part.type.target.name == "size_t" else 4, "little"))


def compiler_flags(library, folder):
    """For the real headers and the real C library, with shims only for the graphics headers."""
    graphics = folder / "graphics"
    graphics.mkdir()
    for part in ("GL", "EGL", "vdpau"):
        (graphics / part).symlink_to(SHIMS / part)
    # On Arm, cuda_gl_interop.h leaves it to its user to include OpenGL's header.
    return ["-w", "-DGL_VERSION", "-include", "GL/gl.h", f"-I{graphics}", f"-I{library.include}"]


class _Argument(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("size", ctypes.c_size_t))


_Recorder = ctypes.CFUNCTYPE(
    None, ctypes.c_char_p, ctypes.POINTER(_Argument), ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t
)


class Call:
    """One call as the library saw it. What its pointers point at is valid only inside the handler."""

    def __init__(self, symbol, raw, result_address, result_size):
        self.symbol = symbol
        self.raw = raw
        self.result_size = result_size
        self._result_address = result_address

    def __getitem__(self, position):
        return int.from_bytes(self.raw[position], "little")

    def read(self, position, size):
        return ctypes.string_at(self[position], size)

    def items(self, position, ctype, count):
        return list((ctype * count).from_address(self[position])) if count else []

    def write(self, position, data):
        ctypes.memmove(self[position], bytes(data), len(bytes(data)))

    def returns(self, value):
        data = value if isinstance(value, bytes) else value.to_bytes(self.result_size, "little", signed=value < 0)
        ctypes.memmove(self._result_address, data, self.result_size)


def compile_standin(library, folder, more_source=""):
    source, path = folder / "standin.c", folder / "libstandin.so"
    source.write_text(standin.render(library) + more_source)
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", *compiler_flags(library, folder)]
    subprocess.run([*command, source, "-o", path], check=True)
    return path


class Recorder:
    """Receives the calls that reach a compiled stand-in."""

    def __init__(self, path):
        self.path = path
        self.loaded = ctypes.CDLL(str(path))
        self._recorder = _Recorder(self._record)
        self.calls, self._handler, self._faults = [], None, []
        self.listen()

    def listen(self):
        self.loaded.standin_set_recorder(self._recorder)

    def on_call(self, handler):
        """Run `handler(call)` inside each call from now on. Works as a decorator."""
        self._handler = handler

    def raise_faults(self):
        """An exception cannot pass through C, so one from a handler is raised here."""
        faults, self._faults = self._faults, []
        if faults:
            raise faults[0]

    @property
    def last(self):
        return self.calls[-1]

    def _record(self, symbol, arguments, count, result_address, result_size):
        raw = [ctypes.string_at(arguments[index].address, arguments[index].size) for index in range(count)]
        call = Call(symbol.decode(), raw, result_address, result_size)
        self.calls.append(call)
        try:
            if self._handler:
                self._handler(call)
        except BaseException as fault:
            self._faults.append(fault)


class StandIn(Recorder):
    def __init__(self, name, folder):
        self.library = model_of(name)
        self.module = importlib.import_module(f"cuda.bindings.{name}")
        self.internal = importlib.import_module(f"cuda.bindings._internal.{self.library.name}")
        super().__init__(compile_standin(self.library, folder))

    def attach(self):
        self.calls, self._handler, self._faults = [], None, []
        self.internal._rebind(self.loaded._handle)

    def detach(self):
        self.internal._rebind(None)
        self.raise_faults()
