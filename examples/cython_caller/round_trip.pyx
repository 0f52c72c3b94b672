# cython: freethreading_compatible=True
"""Calls the driver from Cython, without the GIL, on a stream that Python made."""

# start: call
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver


cdef int check(cydriver.CUresult status) except -1 nogil:
    if status != cydriver.CUDA_SUCCESS:
        raise RuntimeError(f"the driver returned {status}")
    return 0


def through_the_gpu(unsigned int number, stream):
    cdef cydriver.CUstream handle = <cydriver.CUstream><uintptr_t>int(stream)
    cdef cydriver.CUdeviceptr pointer
    cdef unsigned int result = 0
    with nogil:
        check(cydriver.cuMemAlloc(&pointer, sizeof(result)))
        try:
            check(cydriver.cuMemsetD32Async(pointer, number, 1, handle))
            check(cydriver.cuMemcpyDtoHAsync(&result, pointer, sizeof(result), handle))
            check(cydriver.cuStreamSynchronize(handle))
        finally:
            cydriver.cuMemFree(pointer)
    return result
# end: call
