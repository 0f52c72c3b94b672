"""The `Device.create_*` methods for arrays, textures and surfaces."""

from typing import TYPE_CHECKING, Any

from cuda.core._base import checks, driver
from cuda.core._base.errors import CUDAError, InvalidValueError
from cuda.core._base.options import read_options
from cuda.core._base.out_of_memory import allocate_with
from cuda.core._base.ownership import ContextScope, Resource, holder_of, own, resource_of
from cuda.core.texture._arrays import MipmappedArray, OpaqueArray
from cuda.core.texture._descriptor import ResourceDescriptor
from cuda.core.texture._objects import SurfaceObject, TextureObject
from cuda.core.texture._options import (
    MipmappedArrayOptions,
    OpaqueArrayOptions,
    TextureObjectOptions,
    describe_array,
    describe_sampling,
)

if TYPE_CHECKING:
    from cuda.core._objects.device import Device


def _allocated(shape: tuple[int, ...], function: object, *args: object) -> Any:
    try:
        return allocate_with(function, *args)
    except CUDAError as error:
        error.add_note(f"The shape is {shape}. Device.properties has the limits, as maximum_texture* and _surface*.")
        raise


def create_opaque_array(device: "Device", options: OpaqueArrayOptions | dict[str, Any]) -> OpaqueArray:
    options = read_options(OpaqueArrayOptions, options)
    description, context = describe_array(options), resource_of(device.context)
    with ContextScope(context):
        handle = _allocated(options.shape, driver.array_3d_create_v2, description)
    return holder_of(OpaqueArray, own(driver.array_destroy, handle, context=context, may_block=True))._describe(
        context, description
    )


def create_mipmapped_array(device: "Device", options: MipmappedArrayOptions | dict[str, Any]) -> MipmappedArray:
    options = read_options(MipmappedArrayOptions, options)
    description, context = describe_array(options), resource_of(device.context)
    with ContextScope(context):
        handle = _allocated(options.shape, driver.mipmapped_array_create, description, options.num_levels)
    array = holder_of(
        MipmappedArray, own(driver.mipmapped_array_destroy, handle, context=context, may_block=True)
    )._describe(context, description)
    # The driver stops at the level that is one texel, and does not say so.
    array._num_levels = min(options.num_levels, max(array.shape).bit_length())
    return array


def _memory_behind(resource: ResourceDescriptor, device: "Device") -> Resource:
    source = checks.instance(resource, ResourceDescriptor, "resource").source
    memory = resource_of(source)
    if isinstance(source, OpaqueArray | MipmappedArray):
        if source.device.device_id != device.device_id:
            raise ValueError(f"resource is on device {source.device.device_id}, not on device {device.device_id}")
        return memory
    if not source.is_device_accessible:
        raise ValueError("resource is a buffer that no device can use")
    if int(source.handle) % (alignment := device.properties.texture_alignment):
        raise InvalidValueError(
            f"resource is a buffer at {int(source.handle):#x}, which is not a multiple of {alignment}"
        )
    if (resource.pitch_bytes or 0) % (alignment := device.properties.texture_pitch_alignment):
        raise InvalidValueError(
            f"pitch_bytes ({resource.pitch_bytes}) must be a multiple of {alignment} on this device"
        )
    return memory


def create_texture_object(
    device: "Device", *, resource: ResourceDescriptor, options: TextureObjectOptions | dict[str, Any] | None = None
) -> TextureObject:
    options = read_options(TextureObjectOptions, {} if options is None else options)
    sampling, memory, context = (
        describe_sampling(options),
        _memory_behind(resource, device),
        resource_of(device.context),
    )
    with ContextScope(context):
        handle = driver.tex_object_create(resource._description, sampling, None)
    texture = holder_of(TextureObject, own(driver.tex_object_destroy, handle, context=context, needs=memory))
    texture._context, texture._descriptor, texture._options = context, resource, options
    return texture


def create_surface_object(device: "Device", *, resource: ResourceDescriptor) -> SurfaceObject:
    memory, context = _memory_behind(resource, device), resource_of(device.context)
    if not isinstance(resource.source, OpaqueArray):
        raise ValueError(f"resource must be array-backed, from from_opaque_array(), and its kind is {resource.kind!r}")
    if not resource.source.is_surface_load_store:
        raise ValueError(
            "resource must be an array made with is_surface_load_store=True, "
            'or an OpenGL image registered with flags="surface_load_store"'
        )
    with ContextScope(context):
        handle = driver.surf_object_create(resource._description)
    surface = holder_of(SurfaceObject, own(driver.surf_object_destroy, handle, context=context, needs=memory))
    surface._context, surface._descriptor = context, resource
    return surface
