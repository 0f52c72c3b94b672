import os as _os

from cuda.bindings._internal.errors import name_status as _name_status


class cuFileError(_StatusError):
    """A call into cuFile failed. `status` is an `OpError`, or the `errno` of a failed read or write.

    `cuda_error` is the driver's status, where that was the cause, and otherwise None.
    """

    _statuses = globals()["OpError"]

    def __init__(self, status, cu_err=None):
        self.cuda_error = cu_err if cu_err or status == cy.CU_FILE_CUDA_DRIVER_ERROR else None
        super().__init__(status)

    def __reduce__(self):
        return self._public_class(), (self.status, self.cuda_error), self.__dict__

    def _describe(self):
        if 0 < self.status < cy.CUFILEOP_BASE_ERR:
            return f"errno {self.status}: {_os.strerror(self.status)}"
        text = f"{super()._describe()}: {op_status_error(self.status)}"
        if self.cuda_error is None:
            return text
        return f"{text}; CUDA status: {_name_status(globals()['CUresult'], self.cuda_error)}"


def _driver_statuses():
    from cuda.bindings.driver import CUresult

    return CUresult


lazy_names["pyCUresult"] = _driver_statuses


def batch_io_get_status(batch_idp, min_nr, nr, iocbp, timeout):
    """batch_io_get_status(batch_idp, min_nr, nr, iocbp, timeout)
--

Wait for at least `min_nr` requests of a batch, and store their events in `iocbp`.

nr: the address or buffer of an unsigned int: on the way in how many events fit, and on the way out how many came.
timeout: a `Timespec`, its address, or 0 or None to wait for ever."""
    cdef cy.CUfileBatchHandle_t batch = to_address(batch_idp, "batch_idp")
    cdef unsigned int least = to_uint32(min_nr, "min_nr")
    cdef unsigned int* count
    cdef unsigned int room = 0
    cdef cy.CUfileIOEvents_t* first = NULL
    cdef cy.CUfileError_t status
    cdef cy.timespec* wait = NULL
    cdef Scratch scratch
    open_scratch(&scratch, False)
    try:
        count = <unsigned int*>to_buffer(&scratch, nr, sizeof(unsigned int), ALLOW_WRITE | REFUSE_BYTES, "nr")
        if count != NULL:
            memcpy(&room, count, sizeof(room))  # A buffer need not be aligned.
        if timeout is not None:
            wait = <cy.timespec*>to_array(&scratch, timeout, &T_timespec, 1, ALLOW_ADDRESS, "timeout")
        if isinstance(iocbp, (list, tuple)):
            raise TypeError("iocbp: expected IOEvents, a buffer or an address, got a list")
        if iocbp is not None:
            first = <cy.CUfileIOEvents_t*>to_array(
                &scratch, iocbp, &T_CUfileIOEvents_t, max(least, room), ALLOW_ADDRESS | ALLOW_WRITE, "iocbp"
            )
        with nogil:
            status = cy.cuFileBatchIOGetStatus(batch, least, count, first, wait)
    finally:
        close_scratch(&scratch)
    if status.err:
        raise cuFileError(<long long>status.err, <long long>status.cu_err)
