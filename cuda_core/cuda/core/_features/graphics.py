"""OpenGL's buffers and images, mapped for CUDA."""

import functools
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from cuda.core._base import checks, driver
from cuda.core._base.contexts import required_context
from cuda.core._base.errors import CUDAError
from cuda.core._base.ownership import (
    ContextScope,
    Holder,
    Resource,
    handle_of,
    holder_of,
    is_inherited,
    own,
    release_now,
    resource_of,
)
from cuda.core._features.backing import deallocation_stream, lease
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import StreamScope
from cuda.core.texture._arrays import OpaqueArray
from cuda.core.typing import IsStreamType

_FLAGS = {
    "none": driver.GraphicsRegisterFlags.NONE,
    "read_only": driver.GraphicsRegisterFlags.READ_ONLY,
    "write_discard": driver.GraphicsRegisterFlags.WRITE_DISCARD,
    "surface_load_store": driver.GraphicsRegisterFlags.SURFACE_LDST,
    "texture_gather": driver.GraphicsRegisterFlags.TEXTURE_GATHER,
}
_MAX_UINT = 2**32 - 1


def _gl_integer(value: object, name: str) -> int:
    """OpenGL's wrappers also give names as ctypes integers."""
    return checks.integer(getattr(value, "value", value), name, 0, _MAX_UINT)


def _read_flags(flags: str | Sequence[str] | None) -> int:
    bits = 0
    for name in () if flags is None else (flags,) if isinstance(flags, str) else checks.sequence(flags, "flags"):
        if name not in _FLAGS:
            raise ValueError(f"Unknown register flag {name!r}: flags must be among {', '.join(_FLAGS)}")
        bits |= _FLAGS[name]
    return bits


class _Mapping(Holder):
    # OpenGL needs the object back at once, so closing does not wait for views and textures to go.
    _is_lent = True

    def close(self, stream: IsStreamType | None = None) -> None:
        """Unmap, in the order of `stream` or else of the mapping's stream. Views of the memory are then invalid.

        Raises `RuntimeError` if the stream is being captured.
        """
        if self.is_closed:
            return
        memory, chosen = resource_of(self), deallocation_stream(self) if stream is None else stream
        if chosen is not None and not is_inherited(memory):
            with ContextScope(memory.context), StreamScope(chosen) as queue:
                if queue.is_capturing:
                    raise RuntimeError("stream is being captured, and a graph cannot give memory back to OpenGL")
                release_now(memory, queue.stream)
        Holder.close(self)


class MappedBuffer(_Mapping, Buffer):
    """The bytes of an OpenGL buffer, for as long as it is mapped."""

    @property
    def owner(self) -> None:
        """None, as the memory is OpenGL's."""


class MappedArray(_Mapping, OpaqueArray):
    """The texels of an OpenGL image, for as long as it is mapped."""


class GraphicsResource(Holder):
    """An OpenGL buffer or image that is registered with CUDA. Every call needs its OpenGL context to be current."""

    _is_image: bool
    _entry_stream: IsStreamType | None
    _mapping: _Mapping | None
    _lock: threading.RLock

    def __init__(self) -> None:
        raise RuntimeError("GraphicsResource cannot be made directly: use from_gl_buffer() or from_gl_image()")

    @classmethod
    def _register(cls, name: int, target: int | None, flags: int, stream: IsStreamType | None) -> Self:
        if stream is not None:
            StreamScope(stream)
        context = required_context()
        try:
            if target is None:
                handle = driver.graphics_gl_register_buffer(name, flags)
            else:
                handle = driver.graphics_gl_register_image(name, target, flags)
        except CUDAError as error:
            error.add_note(
                f"OpenGL object {name} must have storage in a format that CUDA can share, "
                "and its context must be current on this thread, on an NVIDIA GPU."
            )
            raise
        self = holder_of(cls, own(driver.graphics_unregister_resource, handle, context=context, may_block=True))
        self._is_image, self._entry_stream = target is not None, stream
        self._mapping, self._lock = None, threading.RLock()
        return self

    @classmethod
    def from_gl_buffer(
        cls, gl_buffer: int, *, flags: str | Sequence[str] | None = None, stream: IsStreamType | None = None
    ) -> Self:
        """Register an OpenGL buffer with the current CUDA context.

        gl_buffer: the buffer's name in OpenGL.
        flags: one or several of "none", "read_only", "write_discard", "surface_load_store" and "texture_gather".
        stream: makes a `with` statement map the object on this stream, and give what `map` returns.

        Raises `ValueError` for an unknown flag, and `CUDAError` if CUDA cannot share the object.
        """
        return cls._register(_gl_integer(gl_buffer, "gl_buffer"), None, _read_flags(flags), stream)

    @classmethod
    def from_gl_image(
        cls, image: int, target: int, *, flags: str | Sequence[str] | None = None, stream: IsStreamType | None = None
    ) -> Self:
        """Register an OpenGL texture or renderbuffer. `flags`, `stream` and the errors are as in `from_gl_buffer`.

        image: its name in OpenGL.
        target: `GL_TEXTURE_2D` or the like.
        """
        return cls._register(_gl_integer(image, "image"), _gl_integer(target, "target"), _read_flags(flags), stream)

    def map(self, *, stream: IsStreamType, level: int = 0, layer: int = 0) -> Any:
        """Take the object from OpenGL: later work on `stream` follows the OpenGL commands issued so far.

        A buffer gives a `Buffer`. An image gives an `OpaqueArray` of one mipmap `level`, and of one `layer` or cube
        face. Closing the result unmaps.

        Raises `RuntimeError` if it is already mapped or `stream` is being captured, and `ValueError` for a level or a
        layer of a buffer.
        """
        level, layer = checks.integer(level, "level", 0, _MAX_UINT), checks.integer(layer, "layer", 0, _MAX_UINT)
        with self._lock:
            registration = resource_of(self)
            if self.is_mapped:
                raise RuntimeError("this GraphicsResource is already mapped")
            if (level or layer) and not self._is_image:
                raise ValueError("level and layer are for images, and this is a buffer")
            with ContextScope(registration.context), StreamScope(stream) as queue:
                if queue.is_capturing:
                    raise RuntimeError("stream is being captured, and a graph cannot map an OpenGL object")
                driver.graphics_map_resources(1, [self.handle], queue.handle)
                self._mapping = self._lease(registration, stream, queue.handle, level, layer)
            return self._mapping

    def _lease(self, registration: Resource, stream: IsStreamType, queue: int, level: int, layer: int) -> _Mapping:
        """Wrap what has just been mapped. A failure unmaps it."""
        handle = registration.handle
        unmap = functools.partial(driver.graphics_unmap_resources, 1, [handle])
        try:
            if not self._is_image:
                address, size = driver.graphics_resource_get_mapped_pointer_v2(handle)
                return lease(MappedBuffer, address, size, unmap, registration, stream)
            array = driver.graphics_sub_resource_get_mapped_array(handle, layer, level)
        except CUDAError as error:
            with suppress(CUDAError):
                unmap(queue)
            if self._is_image:
                error.add_note(f"The image must have level {level} and layer {layer}.")
            raise
        mapping = lease(MappedArray, array, 0, unmap, registration, stream)
        try:
            return mapping._ask_driver(registration.context)
        except BaseException:
            mapping.close()
            raise

    def unmap(self, *, stream: IsStreamType | None = None) -> None:
        """Give the object back: later OpenGL commands follow the work so far on `stream`, or on the mapping's.

        Raises `RuntimeError` if it is not mapped, or the stream is being captured.
        """
        with self._lock:
            resource_of(self)
            if self._mapping is None or self._mapping.is_closed:
                raise RuntimeError("this GraphicsResource is not mapped")
            self._mapping.close(stream)

    def close(self, stream: IsStreamType | None = None) -> None:
        """Unmap on `stream` if need be, and unregister. Do this before deleting the object or its OpenGL context."""
        with self._lock:
            if self.is_mapped:
                self.unmap(stream=stream)
            if not self.is_closed:
                release_now(resource_of(self))
                super().close()

    def __enter__(self) -> Any:
        return super().__enter__() if self._entry_stream is None else self.map(stream=self._entry_stream)

    @property
    def is_mapped(self) -> bool:
        """Whether CUDA has the object now."""
        return self._mapping is not None and not self._mapping.is_closed

    @property
    def handle(self) -> int:
        """The `CUgraphicsResource`, which is 0 once closed."""
        return handle_of(self)

    resource_handle = handle
    """Another name for `handle`."""

    def __repr__(self) -> str:
        state = " closed" if self.is_closed else " mapped" if self.is_mapped else ""
        return f"<GraphicsResource handle={self.handle:#x}{state}>"
