"""A Pythonic API for CUDA. Importing it loads nothing: each name is imported on first use."""

from cuda.core._lazy import export_lazily as _export_lazily
from cuda.core._version import __version__ as __version__


def _check_bindings() -> None:
    from cuda.core._build_info import BINDINGS_REQUIREMENT, BUILD_MAJOR

    fix = f'pip install --find-links dist/cu{BUILD_MAJOR} "{BINDINGS_REQUIREMENT}"'
    try:
        from cuda.bindings import __version__ as installed
    except ImportError as error:
        raise ImportError(f"cuda.core needs cuda-bindings for CUDA {BUILD_MAJOR}. Install them:\n    {fix}") from error
    major = installed.partition(".")[0]
    if major != str(BUILD_MAJOR):
        raise ImportError(
            f"This cuda.core was built for CUDA {BUILD_MAJOR}, but cuda-bindings {installed} is installed. "
            f"Install the cuda.core that matches:\n"
            f'    pip install --find-links dist/cu{major} "cuda-core=={__version__}+cu{major}"\n'
            f"or the bindings that match:\n    {fix}"
        )


_check_bindings()
_export_lazily(
    globals(),
    {
        "_compile": "Linker LinkerOptions ObjectCode Program ProgramOptions compile_kernel",
        "_context": "Context",
        "_device": "Device",
        "_event": "Event",
        "_graphics": "GraphicsResource",
        "_host": "Host",
        "_launch.config": "LaunchConfig",
        "_launch.host_copy": "HOST_COPY_FN pack_host_copy_args",
        "_launch.host_function": "host_launch",
        "_launch.kernel": "Kernel",
        "_launch.launcher": "launch",
        "_memory.buffer": "Buffer MemoryResource",
        "_memory.caching": "CachingMemoryResource",
        "_memory.managed_buffer": "ManagedBuffer",
        "_memory.managed_pool": "ManagedMemoryResource",
        "_memory.pinned_pool": "PinnedMemoryResource",
        "_memory.pool": "DeviceMemoryResource",
        "_memory.synchronous": "LegacyPinnedMemoryResource",
        "_memory.virtual": "VirtualMemoryBuffer VirtualMemoryResource VirtualMemoryResourceOptions",
        "_options": "DeviceMemoryResourceOptions EventOptions ManagedMemoryResourceOptions "
        "PinnedMemoryResourceOptions StreamOptions",
        "_partition": "ContextOptions DeviceResources SMResource SMResourceOptions WorkqueueResource "
        "WorkqueueResourceOptions",
        "_stream": "LEGACY_DEFAULT_STREAM PER_THREAD_DEFAULT_STREAM Stream",
        "_tensor_map": "TensorMapDescriptor TensorMapDescriptorOptions",
        "_utils.cuda_utils": "CUDAError CUDAOutOfMemoryError CUDAWarning NVRTCError",
        "graph._memory": "GraphMemoryResource",
    },
    submodules=("checkpoint", "graph", "system", "texture", "typing", "utils"),
)
