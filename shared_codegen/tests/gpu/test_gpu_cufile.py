import ctypes
import os
import struct

import pytest
from machine import ok

from cuda.bindings import cufile, driver

pytestmark = pytest.mark.gpu


def skip_unless_cufile_takes(file):
    """cuFile refuses a file whose volume udev does not know, as in many containers. Ask it without the bindings."""
    library, handle = ctypes.CDLL("libcufile.so.0"), ctypes.c_void_p()
    if status := library.cuFileHandleRegister(ctypes.byref(handle), struct.pack("i4xi4xP", 1, file, 0)):
        pytest.skip(f"cuFile refuses files on this file system, with status {status}")
    library.cuFileHandleDeregister(handle)


def test_device_memory_goes_to_a_file_and_back(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # cuFile writes its log into the working directory.
    size, path = 1 << 20, tmp_path / "data"
    data, back = os.urandom(size), bytearray(size)
    memory = ok(driver.cuMemAlloc(2 * size))
    ok(driver.cuMemcpyHtoD(memory, data, size))
    cufile.driver_open()
    print("cuFile", cufile.get_version())
    file = os.open(path, os.O_CREAT | os.O_RDWR)
    descriptor = cufile.Descr()
    descriptor.type, descriptor.handle.fd = cufile.FileHandleType.OPAQUE_FD, file
    try:
        skip_unless_cufile_takes(file)
        handle = cufile.handle_register(descriptor.ptr)
        assert cufile.write(handle, int(memory), size, 0, 0) == size
        assert cufile.read(handle, int(memory), size, 0, size) == size
        cufile.handle_deregister(handle)
    finally:
        os.close(file)
        cufile.driver_close()
    ok(driver.cuMemcpyDtoH(back, int(memory) + size, size))
    ok(driver.cuMemFree(memory))
    assert path.read_bytes() == back == data
