"""Textures and surfaces: the handles through which kernels use arrays."""

import ctypes

from cuda.core._base.ownership import Resource, resource_of
from cuda.core.texture._descriptor import ResourceDescriptor
from cuda.core.texture._holder import DeviceObject
from cuda.core.texture._options import TextureObjectOptions


class _Argument(ctypes.c_uint64):
    """A graph that keeps this keeps the handle valid."""

    resource: Resource


class _KernelHandle(DeviceObject):
    _descriptor: ResourceDescriptor

    @property
    def resource(self) -> ResourceDescriptor:
        """What it was made of."""
        return self._descriptor

    def _kernel_argument(self) -> _Argument:
        resource, source = resource_of(self), self._descriptor.source
        if source.is_closed and hasattr(source, "_is_lent"):
            raise RuntimeError(f"the OpenGL object behind this {type(self).__name__} has been unmapped")
        argument = _Argument(resource.handle)
        argument.resource = resource
        return argument


class TextureObject(_KernelHandle):
    """Samples memory, which it keeps alive. It, or its `handle`, is a kernel's `cudaTextureObject_t`."""

    _factory = "create_texture_object"
    _options: TextureObjectOptions

    @property
    def options(self) -> TextureObjectOptions:
        """What it was made with. Changing them has no effect."""
        return self._options


class SurfaceObject(_KernelHandle):
    """Reads and writes an array, which it keeps alive. It, or its `handle`, is a kernel's `cudaSurfaceObject_t`."""

    _factory = "create_surface_object"
