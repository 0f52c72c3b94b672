def getLocalRuntimeVersion():
    """getLocalRuntimeVersion()
--

Return (status, version) for the shared CUDA runtime that is installed on this machine.

`cudaRuntimeGetVersion` reports the runtime that is linked into these bindings."""
    cdef int version = 0
    cdef cy.cudaError_t status = cy.getLocalRuntimeVersion(&version)
    if status:
        return failure(&T_cudaError_t, status, 1)
    return SUCCESS, version
