from cuda.core.texture._arrays import MipmappedArray as MipmappedArray
from cuda.core.texture._arrays import OpaqueArray as OpaqueArray
from cuda.core.texture._descriptor import ResourceDescriptor as ResourceDescriptor
from cuda.core.texture._objects import SurfaceObject as SurfaceObject
from cuda.core.texture._objects import TextureObject as TextureObject
from cuda.core.texture._options import MipmappedArrayOptions as MipmappedArrayOptions
from cuda.core.texture._options import OpaqueArrayOptions as OpaqueArrayOptions
from cuda.core.texture._options import TextureObjectOptions as TextureObjectOptions
