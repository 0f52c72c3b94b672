cdef cudaError_t getLocalRuntimeVersion(int* runtimeVersion) except? cudaErrorCallRequiresNewerDriver nogil:
    """Ask the shared runtime that is installed here, rather than the one linked into these bindings."""
    cdef size_t address
    with gil:
        from cuda.bindings._internal import _loader, _marshal, utils

        address = _marshal.find_symbols(_loader.open_with_pathfinder("cudart"), ("cudaRuntimeGetVersion",))[0]
        if not address:
            raise utils.FunctionNotFoundError("function cudaRuntimeGetVersion is not found in the installed runtime")
    return (<cudaError_t (*)(int*) noexcept nogil>address)(runtimeVersion)
