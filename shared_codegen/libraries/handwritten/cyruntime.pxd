cdef cudaError_t getLocalRuntimeVersion(int* runtimeVersion) except? cudaErrorCallRequiresNewerDriver nogil
