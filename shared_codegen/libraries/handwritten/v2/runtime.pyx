def get_local_runtime_version():
    """get_local_runtime_version()
--

Return the version of the shared CUDA runtime that is installed on this machine.

`runtime_get_version` reports the runtime that is linked into these bindings."""
    cdef int version = 0
    cdef cy.cudaError_t status = cy.getLocalRuntimeVersion(&version)
    if status:
        raise error_for(status)
    return version
