"""An OpenGL context with no window, through EGL and ctypes. A real program gets one from its window toolkit."""

import contextlib
import ctypes
from collections.abc import Iterator
from ctypes import byref, c_int, c_ssize_t, c_void_p
from typing import Any

EGL_PLATFORM_DEVICE, EGL_CUDA_DEVICE, EGL_OPENGL_API = 0x313F, 0x323A, 0x30A2


class NoOpenGLError(Exception):
    """The machine has no EGL, or none for that GPU."""


class OpenGL:
    """`gl.glFinish()` calls that function. Pass pointers and 64-bit sizes as ctypes values."""

    def __init__(self) -> None:
        try:
            self.find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
        except OSError as error:
            raise NoOpenGLError(error) from None
        self.find.restype = c_void_p

    def function(self, name: str, result: Any = c_int) -> Any:
        if not (address := self.find(name.encode())):
            raise NoOpenGLError(f"EGL has no {name}")
        return ctypes.CFUNCTYPE(result)(address)

    def __getattr__(self, name: str) -> Any:
        return self.function(name)

    def new(self, kind: str, *target: int) -> int:
        """Make one of "Buffers", "Textures" or "Renderbuffers"."""
        name = ctypes.c_uint()
        self.function(f"glCreate{kind}")(*target, 1, byref(name))
        return name.value


@contextlib.contextmanager
def headless_opengl(cuda_device: int = 0) -> Iterator[OpenGL]:
    gl = OpenGL()
    devices, count, ordinal = (c_void_p * 64)(), c_int(), c_ssize_t()
    gl.eglQueryDevicesEXT(len(devices), devices, byref(count))
    for device in map(c_void_p, devices[: count.value]):
        if gl.eglQueryDeviceAttribEXT(device, EGL_CUDA_DEVICE, byref(ordinal)) and ordinal.value == cuda_device:
            break
    else:
        raise NoOpenGLError(f"EGL does not know CUDA device {cuda_device}")
    display = c_void_p(gl.function("eglGetPlatformDisplayEXT", c_void_p)(EGL_PLATFORM_DEVICE, device, None))
    gl.eglInitialize(display, None, None)
    gl.eglBindAPI(EGL_OPENGL_API)
    context = c_void_p(gl.function("eglCreateContext", c_void_p)(display, None, None, None))
    if not context or not gl.eglMakeCurrent(display, None, None, context):
        raise NoOpenGLError(f"EGL made no context: error {gl.eglGetError():#x}")
    try:
        yield gl
    finally:
        gl.eglMakeCurrent(display, None, None, None)
        gl.eglDestroyContext(display, context)
