"""Sharing buffers and images with a real OpenGL context, and the examples of OpenGL, textures and tensor maps."""

import gc
import runpy
from ctypes import c_ssize_t, c_void_p
from pathlib import Path

import numpy as np
import pytest

from cuda.core import Buffer, GraphicsResource, LaunchConfig, launch
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.texture import OpaqueArray, ResourceDescriptor
from cuda.core.utils import StridedMemoryView

gpu, ours_only = pytest.mark.gpu, pytest.mark.ours_only
EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
EGL = runpy.run_path(str(EXAMPLES / "headless_opengl.py"))
TEXTURE_2D, TEXTURE_2D_ARRAY, CUBE_MAP, TEXTURE_3D, RENDERBUFFER = 0x0DE1, 0x8C1A, 0x8513, 0x806F, 0x8D41
RGBA8, R32F, RGBA, RED, UNSIGNED_BYTE, FLOAT, DYNAMIC_DRAW = 0x8058, 0x822E, 0x1908, 0x1903, 0x1401, 0x1406, 0x88E8
START = np.arange(256, dtype=np.int32)


def address(array):
    return c_void_p(array.ctypes.data)


@pytest.fixture
def gl(device):
    context = EGL["headless_opengl"]()
    try:
        gl = context.__enter__()
    except EGL["NoOpenGLError"] as absence:
        pytest.skip(f"this machine has no OpenGL: {absence}")
    yield gl
    gc.collect()
    error = gl.glGetError()
    context.__exit__(None, None, None)
    assert error == 0


@pytest.fixture
def vertices(gl):
    name = gl.new("Buffers")
    gl.glNamedBufferData(name, c_ssize_t(START.nbytes), address(START), DYNAMIC_DRAW)
    return name


@pytest.fixture
def read_back(gl, vertices):
    def read():
        out = np.zeros_like(START)
        gl.glGetNamedBufferSubData(vertices, c_ssize_t(0), c_ssize_t(out.nbytes), address(out))
        return out

    return read


@pytest.fixture
def triple(build, stall):
    """Queues a late change to a buffer, which OpenGL misses unless it waits."""
    kernel = build("(int* p) { p[threadIdx.x] *= 3; }")

    def queue(stream, buffer):
        stall(stream)
        launch(stream, LaunchConfig(grid=1, block=START.size), kernel, buffer)

    return queue


def test_bad_arguments():
    with pytest.raises(ValueError, match="Unknown register flag 'x'"):
        GraphicsResource.from_gl_buffer(1, flags=("read_only", "x"))
    with pytest.raises(RuntimeError, match="from_gl_buffer"):
        GraphicsResource()


@gpu
def test_opengl_sees_each_frame(stream, vertices, triple, read_back):
    with GraphicsResource.from_gl_buffer(vertices) as resource:
        assert resource.handle == resource.resource_handle != 0
        for frame in (1, 2, 3):
            with resource.map(stream=stream) as buffer:
                assert isinstance(buffer, Buffer) and resource.is_mapped
                assert (buffer.size, buffer.is_device_accessible, buffer.is_host_accessible) == (1024, True, False)
                assert (buffer.owner, buffer.memory_resource) == (None, None)
                triple(stream, buffer)
            assert not resource.is_mapped and np.array_equal(read_back(), START * 3**frame)
    assert (resource.is_closed, resource.handle) == (True, 0)


@gpu
@pytest.mark.parametrize("way", ["unmap", "close", "close the buffer", "drop"])
def test_unmapping_on_another_stream(device, stream, vertices, triple, read_back, way):
    resource, other = GraphicsResource.from_gl_buffer(vertices, flags="none"), device.create_stream()
    buffer = resource.map(stream=stream)
    other.wait(stream)
    triple(other, buffer)
    if way == "drop":
        buffer.set_deallocation_stream(other)
        del resource, buffer
    else:
        {"unmap": resource.unmap, "close": resource.close, "close the buffer": buffer.close}[way](stream=other)
        assert buffer.is_closed and not resource.is_mapped
    assert np.array_equal(read_back(), START * 3)


@gpu
def test_a_stream_makes_with_map(stream, vertices, triple, read_back):
    resource = GraphicsResource.from_gl_buffer(vertices, stream=stream)
    with resource as buffer:
        view = StridedMemoryView.from_buffer(buffer, START.shape, dtype=START.dtype)
        triple(stream, view.ptr)
    assert resource.is_closed and np.array_equal(read_back(), START * 3)


@gpu
def test_a_buffer_outlives_its_dropped_resource(device, vertices, triple, read_back):
    buffer = GraphicsResource.from_gl_buffer(vertices).map(stream=device.default_stream)
    gc.collect()
    triple(device.default_stream, buffer)
    buffer.close()
    assert np.array_equal(read_back(), START * 3)


@gpu
def test_misuse(stream, vertices):
    resource = GraphicsResource.from_gl_buffer(vertices, flags=["read_only"])
    with pytest.raises(RuntimeError, match=r"not (currently )?mapped"):
        resource.unmap()
    resource.map(stream=stream)
    with pytest.raises(RuntimeError, match="already mapped"):
        resource.map(stream=stream)
    resource.close()
    resource.close()
    with pytest.raises(RuntimeError, match="closed"):
        resource.map(stream=stream)
    with pytest.raises(CUDAError):
        GraphicsResource.from_gl_buffer(vertices + 100)


@gpu
@pytest.mark.usefixtures("gl")
def test_closing_with_no_opengl_context_warns(run_python):
    # The registration leaks, so it gets a process of its own.
    output = run_python(f"""
        import ctypes, runpy, warnings
        from cuda.core import Device, GraphicsResource

        Device().set_current()
        with runpy.run_path({str(EXAMPLES / "headless_opengl.py")!r})["headless_opengl"]() as gl:
            name = gl.new("Buffers")
            gl.glNamedBufferData(name, ctypes.c_ssize_t(64), None, {DYNAMIC_DRAW})
            resource = GraphicsResource.from_gl_buffer(name)
            resource.map(stream=Device().create_stream())
        with warnings.catch_warnings(record=True) as caught:
            resource.close()
        print(resource.is_closed, resource.is_mapped, caught[0].category.__name__, caught[0].message)
    """)
    assert output.startswith("True False CUDAWarning") and "INVALID_GRAPHICS_CONTEXT" in output


@gpu
@ours_only
def test_a_capture_is_not_ruined(device, stream, vertices):
    builder = device.create_graph_builder()
    with GraphicsResource.from_gl_buffer(vertices) as resource:
        builder.begin_building("relaxed")
        with pytest.raises(RuntimeError, match="captured"):
            resource.map(stream=builder)
        resource.map(stream=stream)
        with pytest.raises(RuntimeError, match="captured"):
            resource.unmap(stream=builder)
        assert resource.is_mapped
        builder.end_building().complete()


@gpu
@ours_only
def test_a_kernel_paints_a_texture(gl, device, stream, build, stall):
    name, config = gl.new("Textures", TEXTURE_2D), LaunchConfig(grid=5, block=12)
    gl.glTextureStorage2D(name, 1, RGBA8, 12, 5)
    kernel = build("""(cudaSurfaceObject_t s) {
        surf2Dwrite(make_uchar4(threadIdx.x, blockIdx.x, 7, 255), s, 4 * threadIdx.x, blockIdx.x);
    }""")
    with GraphicsResource.from_gl_image(name, TEXTURE_2D, flags="surface_load_store") as resource:
        with resource.map(stream=stream) as array:
            assert isinstance(array, OpaqueArray)
            assert (array.shape, array.format, array.num_channels) == ((12, 5), "uint8", 4)
            surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(array))
            stall(stream)
            launch(stream, config, kernel, surface)
        out = np.zeros((5, 12, 4), np.uint8)
        gl.glGetTextureImage(name, 0, RGBA, UNSIGNED_BYTE, out.nbytes, address(out))
        assert out.tolist() == [[[x, y, 7, 255] for x in range(12)] for y in range(5)]
        with pytest.raises(RuntimeError, match="unmapped"):
            launch(stream, config, kernel, surface)


@gpu
@ours_only
@pytest.mark.parametrize("target", [TEXTURE_2D_ARRAY, CUBE_MAP, TEXTURE_3D])
def test_levels_and_layers(gl, stream, target):
    name, texels = gl.new("Textures", target), np.arange(6 * 4 * 4, dtype=np.float32).reshape(6, 4, 4)
    if target == CUBE_MAP:
        gl.glTextureStorage2D(name, 2, R32F, 8, 8)
    else:
        gl.glTextureStorage3D(name, 2, R32F, 8, 8, 12 if target == TEXTURE_3D else 6)
    gl.glTextureSubImage3D(name, 1, 0, 0, 0, 4, 4, 6, RED, FLOAT, address(texels))
    layer, expected = (0, texels) if target == TEXTURE_3D else (4, texels[4])
    with GraphicsResource.from_gl_image(name, target, flags="read_only") as resource:
        with pytest.raises(CUDAError, match="level 9"):
            resource.map(stream=stream, level=9)
        array = resource.map(stream=stream, level=1, layer=layer)
        out = array.copy_to(np.zeros(array.shape[::-1], np.float32), stream=stream)
        stream.sync()
    assert np.array_equal(out, expected)


@gpu
@ours_only
def test_a_renderbuffer(gl, stream):
    name, copy, texels = gl.new("Renderbuffers"), gl.new("Textures", TEXTURE_2D), START.astype(np.float32)
    gl.glNamedRenderbufferStorage(name, R32F, 32, 8)
    gl.glTextureStorage2D(copy, 1, R32F, 32, 8)
    with GraphicsResource.from_gl_image(name, RENDERBUFFER, flags="write_discard", stream=stream) as array:
        array.copy_from(texels, stream=stream)
    out = np.zeros_like(texels)
    gl.glCopyImageSubData(name, RENDERBUFFER, 0, 0, 0, 0, copy, TEXTURE_2D, 0, 0, 0, 0, 32, 8, 1)
    gl.glGetTextureImage(copy, 0, RED, FLOAT, out.nbytes, address(out))
    assert np.array_equal(out, texels)


@ours_only
@pytest.mark.parametrize("name", ["texture", "tensor_map", "opengl"])
@pytest.mark.parametrize("has_gpu", [pytest.param(False, marks=pytest.mark.no_driver), pytest.param(True, marks=gpu)])
def test_the_examples(request, run_python, tmp_path, name, has_gpu):
    if has_gpu and name == "opengl":
        request.getfixturevalue("gl")
    if has_gpu and name == "tensor_map" and request.getfixturevalue("device").compute_capability < (9, 0):
        pytest.skip("this GPU has no tensor memory accelerator")
    source = f"import runpy, sys; sys.path.append({str(EXAMPLES)!r}); runpy.run_module('core_{name}', {{}}, '__main__')"
    output = run_python(source, CUDA_CORE_CACHE_DIR=str(tmp_path), **({} if has_gpu else {"CUDA_VISIBLE_DEVICES": ""}))
    assert ("is correct" if has_gpu else "Found no GPU") in output
