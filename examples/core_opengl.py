"""A kernel fills an OpenGL vertex buffer, and OpenGL reads the same bytes back."""

from ctypes import c_ssize_t, c_void_p

import numpy as np
from headless_opengl import NoOpenGLError, OpenGL, headless_opengl  # type: ignore[import-not-found]

from cuda.core import CUDAError, Device, GraphicsResource, LaunchConfig, compile_kernel, launch
from cuda.pathfinder import DynamicLibNotFoundError

GL_DYNAMIC_DRAW = 0x88E8
SOURCE = """
__global__ void parabola(float2* vertices) {
    float x = threadIdx.x;
    vertices[threadIdx.x] = make_float2(x, x * x);
}
"""


def fill_vertices(gl: OpenGL, count: int = 256) -> None:
    vertices = np.zeros((count, 2), np.float32)
    name, size = gl.new("Buffers"), c_ssize_t(vertices.nbytes)
    gl.glNamedBufferData(name, size, None, GL_DYNAMIC_DRAW)
    # start: map
    with Device() as device, device.create_stream() as stream, GraphicsResource.from_gl_buffer(name) as resource:
        with resource.map(stream=stream) as buffer:
            launch(stream, LaunchConfig(grid=1, block=count), compile_kernel(SOURCE, "parabola"), buffer)
        # Unmapping makes OpenGL wait for the kernel, so nothing needs synchronizing.
        gl.glGetNamedBufferSubData(name, c_ssize_t(0), size, c_void_p(vertices.ctypes.data))
    # end: map
    assert np.array_equal(vertices, [(x, x * x) for x in range(count)])
    print(f"OpenGL read back {count} vertices that a kernel wrote, and each is correct")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU to share a buffer with OpenGL: {str(reason).splitlines()[0]}")
    else:
        try:
            with headless_opengl() as opengl:
                fill_vertices(opengl)
        except NoOpenGLError as absence:
            print(f"Found no OpenGL on this GPU: {absence}")
