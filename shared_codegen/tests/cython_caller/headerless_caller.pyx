# These libraries' types are declared in their .pxd files, so this builds with no CUDA header.

from cuda.bindings cimport cynvfatbin, cynvjitlink, cynvml, cynvvm


def describe_errors():
    cdef const char* nvvm
    cdef const char* fatbin
    with nogil:
        nvvm = cynvvm.nvvmGetErrorString(cynvvm.NVVM_ERROR_INVALID_IR)
        fatbin = cynvfatbin.nvFatbinGetErrorString(cynvfatbin.NVFATBIN_ERROR_INTERNAL)
    return nvvm, fatbin, <int>cynvjitlink.NVJITLINK_INPUT_PTX


def wide_constants():
    return cynvml.NVML_DEVICE_ARCH_UNKNOWN, cynvml.NVML_RUSD_POLL_ALL
