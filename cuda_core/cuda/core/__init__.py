"""A Pythonic API for CUDA. Importing it loads nothing: each name is imported on first use.

A docstring names the errors that are particular to its call. These are common to all:

`CUDAError` comes from any call that the driver fails. Kernels run asynchronously, so the cause may be earlier work.

`TypeError` is for an argument of the wrong type. A NumPy integer or a whole float counts as an integer, and one that is
out of range is a `ValueError`. A stream is any object with `__cuda_stream__`.

`RuntimeError` is for an object that has been closed, or a class that cannot be made directly.

`NotImplementedError` is for a feature that needs a newer CUDA than this build or the driver has.
"""

import sys as _sys

from cuda.core._aliases import AliasImporter as _AliasImporter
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
_sys.meta_path.append(_AliasImporter)
_export_lazily(
    globals(),
    {
        "_compile": "Linker LinkerOptions ObjectCode Program ProgramOptions",
        "_everyday.array": "DeviceArray empty to_device zeros",
        "_everyday.kernels": "compile_kernel",
        "_everyday.module": "Module compile_module",
        "_objects.context": "Context",
        "_objects.device": "Device",
        "_objects.event": "Event",
        "_features.graphics": "GraphicsResource",
        "_objects.host": "Host",
        "_objects.launch.config": "LaunchConfig",
        "_objects.launch.host_copy": "HOST_COPY_FN pack_host_copy_args",
        "_objects.launch.host_function": "host_launch",
        "_objects.launch.kernel": "Kernel",
        "_objects.launch.launcher": "launch",
        "_objects.memory.buffer": "Buffer MemoryResource",
        "_objects.memory.caching": "CachingMemoryResource",
        "_objects.memory.managed_buffer": "ManagedBuffer",
        "_objects.memory.managed_pool": "ManagedMemoryResource",
        "_objects.memory.pinned_pool": "PinnedMemoryResource",
        "_objects.memory.pool": "DeviceMemoryResource",
        "_objects.memory.synchronous": "LegacyPinnedMemoryResource",
        "_features.virtual_memory": "VirtualMemoryBuffer VirtualMemoryResource VirtualMemoryResourceOptions",
        "_objects.options": "DeviceMemoryResourceOptions EventOptions ManagedMemoryResourceOptions "
        "PinnedMemoryResourceOptions StreamOptions",
        "_features.partition": "ContextOptions DeviceResources SMResource SMResourceOptions WorkqueueResource "
        "WorkqueueResourceOptions",
        "_objects.stream": "LEGACY_DEFAULT_STREAM PER_THREAD_DEFAULT_STREAM Stream",
        "_features.tensor_map": "TensorMapDescriptor TensorMapDescriptorOptions",
        "_tools.profiling.events": "TraceEvent",
        "_tools.profiling.session": "profile",
        "_tools.profiling.trace": "Trace",
        "_base.errors": "CUDAError CUDAOutOfMemoryError CUDAWarning NVRTCError",
        "graph._memory": "GraphMemoryResource",
        "_tools.timing": "Timing benchmark",
        "_tools.tuning.configs": "TuningConfig TuningResult",
        "_tools.tuning.tuned_kernel": "TunedKernel",
        "_tools.tuning.tuner": "autotune",
    },
    submodules=("checkpoint", "graph", "system", "texture", "typing", "utils"),
)
