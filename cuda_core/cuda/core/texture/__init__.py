"""Arrays in the GPU's own layout, and the textures and surfaces through which kernels use them."""

from cuda.core._lazy import export_lazily as _export_lazily

_export_lazily(
    globals(),
    {
        "texture._arrays": "MipmappedArray OpaqueArray",
        "texture._descriptor": "ResourceDescriptor",
        "texture._objects": "SurfaceObject TextureObject",
        "texture._options": "MipmappedArrayOptions OpaqueArrayOptions TextureObjectOptions",
    },
)
