"""Opaque arrays, textures and surfaces."""

import gc
import pickle

import numpy as np
import pytest
import simulator

from cuda.bindings import driver
from cuda.core import Buffer, LaunchConfig, LegacyPinnedMemoryResource, launch
from cuda.core.texture import (
    MipmappedArray,
    MipmappedArrayOptions,
    OpaqueArray,
    OpaqueArrayOptions,
    ResourceDescriptor,
    SurfaceObject,
    TextureObject,
    TextureObjectOptions,
)
from cuda.core.typing import ArrayFormatType

gpu, ours_only = pytest.mark.gpu, pytest.mark.ours_only
ONE_THREAD = LaunchConfig(grid=1, block=1)
RAMP = np.array([10, 20, 30, 40], np.float32)


@pytest.fixture
def filled(device, stream):
    """Makes an array of one channel with the contents of a NumPy array."""

    def make(values, **options):
        array = device.create_opaque_array(OpaqueArrayOptions(values.shape[::-1], values.dtype, 1, **options))
        array.copy_from(values, stream=stream)
        return array

    return make


@pytest.fixture
def sample(build, stream, pinned):
    """Evaluates an expression of the texture `t`."""

    def evaluate(texture, expression):
        out = pinned(1, np.float32)
        kernel = build(f"(cudaTextureObject_t t, float* out) {{ *out = {expression}; }}")
        launch(stream, ONE_THREAD, kernel, np.uint64(texture.handle), out.ctypes.data)
        stream.sync()
        return out[0]

    return evaluate


@pytest.fixture
def samples_as(sample):
    """The simulated driver computes no texel, but fails the test unless the texture and its memory are alive."""
    return lambda texture, expression, expected: sample(texture, expression) == expected or simulator.is_active()


def texture_of(device, array, **options):
    resource = ResourceDescriptor.from_opaque_array(array)
    return device.create_texture_object(resource=resource, options=TextureObjectOptions(**options))


@pytest.mark.parametrize("kind", [OpaqueArray, MipmappedArray, TextureObject, SurfaceObject, ResourceDescriptor])
def test_only_factories_make_objects(kind):
    with pytest.raises(RuntimeError, match="directly"):
        kind()


@pytest.mark.parametrize("format", ["float16", np.float16, np.dtype("float16"), ArrayFormatType.FLOAT16])
def test_options_are_normalized(format):
    options = MipmappedArrayOptions([4, np.int64(2)], format, 2, 3)
    assert (options.shape, options.num_levels, options.is_surface_load_store) == ((4, 2), 3, False)
    assert options.format is ArrayFormatType.FLOAT16


@pytest.mark.parametrize(
    ("field", "value", "error"),
    [
        ("shape", 4, TypeError),
        *(("shape", shape, ValueError) for shape in [(), (1, 1, 1, 1), (4, 0)]),
        *(("format", format, ValueError) for format in ["f4", np.float64, None, np.dtype(">f4"), 3]),
        *(("num_channels", count, ValueError) for count in [3, True]),
        ("num_levels", 0, ValueError),
    ],
)
def test_bad_array_options(field, value, error):
    with pytest.raises(error, match="(?i)" + field):
        MipmappedArrayOptions(**{"shape": (4,), "format": "uint8", "num_channels": 1, "num_levels": 1, field: value})


def test_a_descriptor_stays_inside_its_buffer():
    buffer, texels = Buffer.from_handle(4096, 4096), {"format": "float32", "num_channels": 2}
    linear = ResourceDescriptor.from_linear(buffer, **texels)
    assert (linear.kind, linear.source, linear.size_bytes, linear.width) == ("linear", buffer, 4096, None)
    assert repr(linear) == "ResourceDescriptor(kind='linear', format=FLOAT32, num_channels=2, size_bytes=4096)"
    image = ResourceDescriptor.from_pitch2d(buffer, **texels, width=3, height=64, pitch_bytes=64)
    assert (image.kind, image.width, image.height, image.pitch_bytes, image.size_bytes) == ("pitch2d", 3, 64, 64, None)
    for size in (0, 12, 4104):
        with pytest.raises(ValueError, match="size_bytes"):
            ResourceDescriptor.from_linear(buffer, **texels, size_bytes=size)
    for width, height in ((9, 1), (8, 65)):
        with pytest.raises(ValueError, match="pitch_bytes"):
            ResourceDescriptor.from_pitch2d(buffer, **texels, width=width, height=height, pitch_bytes=64)
    with pytest.raises(TypeError, match="array must be"):
        ResourceDescriptor.from_opaque_array(buffer)


@pytest.mark.parametrize("format", ArrayFormatType)
@pytest.mark.parametrize(("shape", "channels"), [((37,), 4), ((5, 3), 1), ((7, 3, 2), 2)])
def test_bytes_survive_every_kind_of_copy(device, stream, format, shape, channels):
    first, second = (device.create_opaque_array(OpaqueArrayOptions(shape, format, channels)) for _ in range(2))
    assert (first.shape, first.format, first.num_channels, first.device) == (shape, format, channels, device)
    assert first.size_bytes == np.empty((*shape, channels), format.value).nbytes
    data = np.random.default_rng(1).bytes(first.size_bytes)
    first.copy_from(data, stream=stream)
    for resource in (device.memory_resource, LegacyPinnedMemoryResource()):
        between = resource.allocate(len(data) + 8, stream=stream)
        second.copy_from(bytes(len(data)), stream=stream)
        second.copy_from(first.copy_to(between, stream=stream), stream=stream)
        out = second.copy_to(bytearray(len(data) + 2), stream=stream)
        stream.sync()
        assert out == data + b"\0\0"


def test_bad_copies(device, stream, filled):
    array = filled(RAMP)
    for short in (bytearray(15), device.allocate(15, stream=stream)):
        for copy in (array.copy_from, array.copy_to):
            with pytest.raises(ValueError, match="15"):
                copy(short, stream=stream)
    for unfit, error, cause in (
        (bytes(16), BufferError, "writable"),
        (np.zeros(8, np.float32)[::2], ValueError, "contiguous"),
        (16, TypeError, "int"),
    ):
        with pytest.raises(error, match=cause):
            array.copy_to(unfit, stream=stream)
    with pytest.raises(TypeError, match=r"(?i)stream"):
        array.copy_from(RAMP, stream=None)


@gpu
@pytest.mark.parametrize(
    ("options", "x", "expected"),
    [
        ({}, 1.9, 20),
        ({}, 9, 40),
        ({"filter_mode": "linear"}, 1.75, 22.5),
        ({"address_mode": "border"}, -1, 0),
        ({"address_mode": ("border", "clamp"), "border_color": (7, 0, 0, 0)}, -1, 7),
        ({"address_mode": ("clamp", "border")}, -1, 10),
        ({"address_mode": "wrap", "normalized_coords": True}, 1.375, 20),
        ({"address_mode": "mirror", "normalized_coords": True}, 1.375, 30),
    ],
)
def test_sampling(device, filled, sample, options, x, expected):
    texture = texture_of(device, filled(np.stack([RAMP, RAMP])), **options)
    assert sample(texture, f"tex2D<float>(t, {x}, 0.5)") == expected


@gpu
def test_read_modes(device, filled, sample):
    array = filled(np.array([128], np.uint8))
    assert sample(texture_of(device, array), "tex1D<unsigned char>(t, 0)") == 128
    for srgb, expected in ((False, 128 / 255), (True, 0.2158)):
        texture = texture_of(device, array, read_mode="normalized_float", srgb=srgb)
        assert sample(texture, "tex1D<float>(t, 0)") == pytest.approx(expected, abs=2e-3)


def test_the_driver_gets_every_switch(device, filled):
    texture = texture_of(
        device, filled(RAMP), disable_trilinear_optimization=True, max_anisotropy=4, mipmap_level_bias=0.5
    )
    _, sampling = driver.cuTexObjectGetTextureDesc(texture.handle)
    assert (sampling.maxAnisotropy, sampling.mipmapLevelBias) == (4, 0.5)
    assert sampling.flags & driver.CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
    assert (texture.options.max_anisotropy, texture.resource.kind, texture.device) == (4, "array", device)


@pytest.mark.parametrize(
    ("field", "value"),
    [("address_mode", "x"), ("address_mode", ()), ("border_color", (1,)), ("max_anisotropy", -1), ("read_mode", 1)],
)
def test_bad_sampling_options(device, filled, field, value):
    with pytest.raises(ValueError, match=field):
        texture_of(device, filled(RAMP), **{field: value})


def test_textures_of_buffers(device, stream, filled, samples_as):
    buffer = filled(np.arange(64, dtype=np.float32)).copy_to(device.allocate(256, stream=stream), stream=stream)
    linear = ResourceDescriptor.from_linear(buffer, format="float32", num_channels=2, size_bytes=128)
    pitched = ResourceDescriptor.from_pitch2d(
        buffer, format="float32", num_channels=1, width=5, height=4, pitch_bytes=64
    )
    linear, pitched = (device.create_texture_object(resource=resource) for resource in (linear, pitched))
    buffer.close()
    device.allocate(256, stream=stream).fill(0, stream=stream)
    assert samples_as(linear, "tex1Dfetch<float2>(t, 3).y + tex1Dfetch<float2>(t, 16).y", 7)
    assert samples_as(pitched, "tex2D<float>(t, 9, 2)", 36)


@ours_only
def test_misaligned_buffers_are_explained(device, stream):
    buffer = device.allocate(1024, stream=stream)
    texels = {"format": "uint8", "num_channels": 1, "width": 4, "height": 4}
    for offset, pitch, cause in ((4, 64, "buffer at"), (0, 4, "pitch_bytes")):
        part = Buffer.from_handle(buffer.handle + offset, 512, owner=buffer)
        with pytest.raises(ValueError, match=cause):
            device.create_texture_object(resource=ResourceDescriptor.from_pitch2d(part, **texels, pitch_bytes=pitch))


def test_mipmap_levels(device, stream, samples_as):
    mipmap = device.create_mipmapped_array(MipmappedArrayOptions((8, 2), "float32", 1, 3, True))
    levels = [mipmap.get_level(level) for level in range(mipmap.num_levels)]
    assert [(level.shape, level.is_surface_load_store) for level in levels] == [
        (shape, True) for shape in ((8, 2), (4, 1), (2, 1))
    ]
    with pytest.raises(ValueError, match="level"):
        mipmap.get_level(3)
    options = TextureObjectOptions(
        normalized_coords=True, mipmap_filter_mode="linear", min_mipmap_level_clamp=1, max_mipmap_level_clamp=2
    )
    texture = device.create_texture_object(resource=ResourceDescriptor.from_mipmapped_array(mipmap), options=options)
    assert texture.resource.kind == "mipmapped_array"
    mipmap.close()
    for level, value in zip(levels, RAMP, strict=False):
        level.copy_from(np.full(16, value), stream=stream)
    for lod, expected in ((0, 20), (1.5, 25), (2, 30)):
        assert samples_as(texture, f"tex2DLod<float>(t, 0.5, 0.5, {lod})", expected)


@ours_only
def test_levels_stop_at_one_texel(device):
    mipmap = device.create_mipmapped_array({"shape": (9, 2), "format": "int8", "num_channels": 1, "num_levels": 9})
    assert mipmap.get_level(mipmap.num_levels - 1).shape == (1, 1) and mipmap.num_levels == 4
    assert driver.cuMipmappedArrayGetLevel(mipmap.handle, 4)[0] != driver.CUresult.CUDA_SUCCESS


@gpu
def test_a_surface_reads_and_writes(device, stream, build, filled):
    values = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    array = filled(values, is_surface_load_store=True)
    kernel = build("""(cudaSurfaceObject_t s) {
        int x = 4 * threadIdx.x, y = threadIdx.y, z = threadIdx.z;
        surf3Dwrite(surf3Dread<int>(s, x, y, z) + 100 * z, s, x, y, z);
    }""")
    with device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(array)) as surface:
        launch(stream, LaunchConfig(grid=1, block=array.shape), kernel, np.uint64(surface.handle))
        out = array.copy_to(np.empty_like(values), stream=stream)
        stream.sync()
    assert surface.is_closed and np.array_equal(out, [values[0], values[1] + 100])


def test_what_a_surface_refuses(device, stream, filled):
    with pytest.raises(ValueError, match="is_surface_load_store"):
        device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(filled(RAMP)))
    linear = ResourceDescriptor.from_linear(device.allocate(8, stream=stream), format="uint8", num_channels=1)
    with pytest.raises(ValueError, match="array-backed"):
        device.create_surface_object(resource=linear)


def test_a_texture_outlives_its_closed_array(device, stream, filled, samples_as):
    array = filled(RAMP)
    texture = texture_of(device, array)
    array.close()
    array.close()
    others = [filled(-RAMP) for _ in range(8)]
    assert (array.is_closed, array.handle, others[0].is_closed) == (True, 0, False)
    assert samples_as(texture, "tex1D<float>(t, 2)", 30)
    with pytest.raises(RuntimeError, match="closed"):
        array.copy_from(RAMP, stream=stream)
    with pytest.raises(RuntimeError, match="closed"):
        device.create_texture_object(resource=texture.resource)
    with pytest.raises(TypeError):
        pickle.dumps(texture)


def test_dropped_arrays_are_freed(device):
    size = 2**30
    for _ in range(driver.cuMemGetInfo()[2] // size + 2):
        texture = texture_of(device, device.create_opaque_array(OpaqueArrayOptions((2**14, 2**14), "float32", 1)))
    assert texture.resource.source.size_bytes == size


@ours_only
@pytest.mark.parametrize("is_closed", [False, True], ids=["dropped", "closed"])
def test_a_graph_keeps_what_it_captured(device, stream, build, filled, pinned, is_closed):
    source, out, builder = pinned(4, np.float32), pinned(1, np.float32), device.create_graph_builder()
    kernel = build("(cudaTextureObject_t t, float* out) { *out = tex1D<float>(t, 3); }")
    array = filled(-RAMP)
    texture = texture_of(device, array)
    stream.sync()
    source[:] = RAMP
    builder.begin_building()
    array.copy_from(source, stream=builder)
    launch(builder, ONE_THREAD, kernel, texture, out)
    graph, handles = builder.end_building().complete(), (texture.handle, array.handle)
    if is_closed:
        texture.close()
        with pytest.raises(RuntimeError, match="closed"):
            launch(stream, ONE_THREAD, kernel, texture, out)
    del array, texture, source, builder
    gc.collect()
    others = [(texture_of(device, filled(-RAMP)), pinned(4, np.float32)) for _ in range(8)]
    status, description = driver.cuTexObjectGetResourceDesc(handles[0])
    assert not status and int(description.res.array.hArray) == handles[1]
    graph.launch(stream)
    stream.sync()
    assert (out[0] == 40 or simulator.is_active()) and not any(memory.any() for _, memory in others)
