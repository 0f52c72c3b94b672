from cuda.bindings import driver

class cuFileError(StatusError):
    cuda_error: int | None
    def __init__(self, status: int, cu_err: int | None = None) -> None: ...

pyCUresult = driver.CUresult

def batch_io_get_status(
    batch_idp: Address, min_nr: Integer, nr: Memory, iocbp: IOEvents | Memory, timeout: Timespec | Memory
) -> None: ...
