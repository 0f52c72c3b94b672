from libc.stdint cimport uint64_t

from cuda.bindings cimport cycudla, cycufile, cydriver, cynvml


def call_each():
    cdef cycufile.CUfileError_t error
    cdef cydriver.CUstream stream = NULL
    cdef cynvml.nvmlMemory_t memory
    cdef uint64_t count = 0
    with nogil:
        error = cycufile.cuFileStreamRegister(stream, 0)
        cynvml.nvmlDeviceGetMemoryInfo(NULL, &memory)
        cycudla.cudlaDeviceGetCount(&count)
    return <int>error.err, <int>error.cu_err, memory.free, count
