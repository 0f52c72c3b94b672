"""Arrays in the GPU's own layout, and the textures and surfaces through which kernels use them."""

from cuda.core.texture._arrays import MipmappedArray, OpaqueArray
from cuda.core.texture._descriptor import ResourceDescriptor
from cuda.core.texture._objects import SurfaceObject, TextureObject
from cuda.core.texture._options import MipmappedArrayOptions, OpaqueArrayOptions, TextureObjectOptions

__all__ = [
    "MipmappedArray",
    "MipmappedArrayOptions",
    "OpaqueArray",
    "OpaqueArrayOptions",
    "ResourceDescriptor",
    "SurfaceObject",
    "TextureObject",
    "TextureObjectOptions",
]
