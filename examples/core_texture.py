"""Halves an image: a texture averages each block of four texels, and a surface takes the result."""

import numpy as np

from cuda.core import CUDAError, Device, LaunchConfig, compile_kernel, launch
from cuda.core.texture import OpaqueArrayOptions, ResourceDescriptor, TextureObjectOptions
from cuda.pathfinder import DynamicLibNotFoundError

SOURCE = """
__global__ void halve(cudaTextureObject_t large, cudaSurfaceObject_t small) {
    int x = threadIdx.x, y = blockIdx.x;
    surf2Dwrite(tex2D<float>(large, 2 * x + 1, 2 * y + 1), small, x * sizeof(float), y);
}
"""


def halve(width: int = 64, height: int = 48) -> None:
    image = np.random.default_rng(0).random((2 * height, 2 * width), np.float32)
    with Device() as device, device.create_stream() as stream:
        # start: sample
        # An array's shape starts with its width, the reverse of NumPy's order.
        large = device.create_opaque_array(OpaqueArrayOptions((2 * width, 2 * height), "float32", 1))
        small = device.create_opaque_array(OpaqueArrayOptions((width, height), "float32", 1, True))
        texture = device.create_texture_object(
            resource=ResourceDescriptor.from_opaque_array(large), options=TextureObjectOptions(filter_mode="linear")
        )
        surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(small))
        large.copy_from(image, stream=stream)
        launch(stream, LaunchConfig(grid=height, block=width), compile_kernel(SOURCE, "halve"), texture, surface)
        result = small.copy_to(np.empty((height, width), np.float32), stream=stream)
        stream.sync()
        # end: sample
    assert np.allclose(result, image.reshape(height, 2, width, 2).mean(axis=(1, 3)), atol=1e-5)
    print(f"The image, halved to {width} by {height}, is correct")


if __name__ == "__main__":
    try:
        Device()
    except (DynamicLibNotFoundError, CUDAError) as reason:
        print(f"Found no GPU to sample a texture on: {str(reason).splitlines()[0]}")
    else:
        halve()
