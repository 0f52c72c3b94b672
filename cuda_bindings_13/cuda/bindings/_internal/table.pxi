# Copied from shared_codegen/support/cuda/bindings/_internal/table.pxi. Do not edit: run `nox -s regen`.
# Fills `table`. The including module supplies `symbol_rows` and `description`.

cimport cython

cdef Table table
cdef bint is_filled = False
cdef cython.pymutex fill_lock
cdef size_t SLOT_COUNT = sizeof(Table) // sizeof(void*)


cdef str symbol(size_t slot, bint per_thread):
    return symbol_rows[slot][per_thread].name.decode("ascii")


cdef tuple requests(bint per_thread):
    return tuple([(symbol(slot, per_thread), symbol_rows[slot][per_thread].release) for slot in range(SLOT_COUNT)])


cdef int fill(library) except -1:
    global is_filled
    from cuda.bindings._internal import _loader

    # Finding the library runs Python code, so it stays outside the lock. Threads that race get the same answer.
    cdef list addresses = _loader.find_addresses(description, requests(_loader.uses_per_thread_stream()), library)
    cdef size_t slot
    with fill_lock:
        if not is_filled:
            for slot in range(SLOT_COUNT):
                (<void**>&table)[slot] = <void*><size_t>addresses[slot]
            is_filled = True
    return 0


cdef int require(void* slot) except -1 with gil:
    """Called on finding a null slot: load the library, or raise the reason why the function is missing."""
    if not is_filled:
        fill(None)
    if (<void**>slot)[0] == NULL:
        from cuda.bindings._internal import _loader

        raise _loader.missing_function(description, symbol(<void**>slot - <void**>&table, False))
    return 0


def _inspect_function_pointers():
    """_inspect_function_pointers()
--

Return each function's address, or 0, by `__symbol`. numba-cuda and cuda.core probe for features with this."""
    if not is_filled:
        fill(None)
    return {f"__{symbol(slot, False)}": <size_t>(<void**>&table)[slot] for slot in range(SLOT_COUNT)}


def _inspect_function_pointer(name):
    """_inspect_function_pointer(name)
--

Return one entry of `_inspect_function_pointers()`."""
    return _inspect_function_pointers()[name]


def _rebind(library):
    """_rebind(library)
--

For tests: send calls to the library with this loader handle, or with None to the real one. No call may be running."""
    global is_filled
    cdef size_t slot
    is_filled = False
    for slot in range(SLOT_COUNT):
        (<void**>&table)[slot] = NULL
    if library is not None:
        fill(library)
