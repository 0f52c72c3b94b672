# These libraries' types are declared in their .pxd files, so this builds with no CUDA header.

from cuda.bindings cimport cynvfatbin, cynvjitlink, cynvvm


def describe_errors():
    cdef const char* nvvm
    cdef const char* fatbin
    with nogil:
        nvvm = cynvvm.nvvmGetErrorString(cynvvm.NVVM_ERROR_INVALID_IR)
        fatbin = cynvfatbin.nvFatbinGetErrorString(cynvfatbin.NVFATBIN_ERROR_INTERNAL)
    return nvvm, fatbin, <int>cynvjitlink.NVJITLINK_INPUT_PTX
