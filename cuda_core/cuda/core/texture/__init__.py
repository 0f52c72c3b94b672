"""Arrays in the GPU's own layout, and the textures and surfaces through which kernels use them."""

from cuda.core._lazy import export_lazily as _export_lazily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core.texture._arrays import MipmappedArray as MipmappedArray
    from cuda.core.texture._arrays import OpaqueArray as OpaqueArray
    from cuda.core.texture._descriptor import ResourceDescriptor as ResourceDescriptor
    from cuda.core.texture._objects import SurfaceObject as SurfaceObject
    from cuda.core.texture._objects import TextureObject as TextureObject
    from cuda.core.texture._options import MipmappedArrayOptions as MipmappedArrayOptions
    from cuda.core.texture._options import OpaqueArrayOptions as OpaqueArrayOptions
    from cuda.core.texture._options import TextureObjectOptions as TextureObjectOptions
else:
    _export_lazily(
        globals(),
        {
            "texture._arrays": "MipmappedArray OpaqueArray",
            "texture._descriptor": "ResourceDescriptor",
            "texture._objects": "SurfaceObject TextureObject",
            "texture._options": "MipmappedArrayOptions OpaqueArrayOptions TextureObjectOptions",
        },
    )
