"""DLPack's structs in ctypes, for tests that play the other library."""

import ctypes
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p

READ_ONLY, PADDED = 1, 4


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Managed(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


Report = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_char_p)


class Table(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("older", c_void_p),
        # This one is called without the GIL.
        ("allocate", ctypes.CFUNCTYPE(c_int, POINTER(Tensor), POINTER(POINTER(Managed)), c_void_p, Report)),
        ("export", PYFUNCTYPE(c_int, ctypes.py_object, POINTER(POINTER(Managed)))),
        ("adopt", PYFUNCTYPE(c_int, POINTER(Managed), POINTER(c_void_p))),
        ("lend", PYFUNCTYPE(c_int, ctypes.py_object, POINTER(Tensor))),
        ("work_stream", PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))),
    )


_pointer_in = PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
new_capsule = PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


def table_of(cls):
    return Table.from_address(_pointer_in(cls.__dlpack_c_exchange_api__, b"dlpack_exchange_api"))


def managed_in(capsule):
    managed = Managed.from_address(_pointer_in(capsule, b"dltensor_versioned"))
    managed.capsule = capsule
    return managed


def prototype(shape, device=(1, 0), code=2, bits=32):
    return Tensor(None, device, len(shape), code, bits, 1, (c_int64 * len(shape))(*shape))


class Producer:
    """Exports 64 bytes of host memory as anything."""

    # A view reads the struct as it goes, after it has dropped its source.
    kept = []  # noqa: RUF012

    def __init__(self, tensor, flags=0):
        self.memory = ctypes.create_string_buffer(64)
        tensor.data = ctypes.addressof(self.memory)
        self.managed = Managed(version=(1, 1), flags=flags, tensor=tensor)
        self.kept.append(self)

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        return new_capsule(ctypes.addressof(self.managed), b"dltensor_versioned", None)
