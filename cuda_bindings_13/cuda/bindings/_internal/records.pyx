# Copied from shared_codegen/support/cuda/bindings/_internal/records.pyx. Do not edit: run `nox -s regen`.
# These few methods need signatures that `inspect` can read.
# cython: binding=True
"""The struct classes of NVML, cuFile and cuDLA: two base classes, and one subclass per row of `records.h`."""

cimport cython
from cpython.buffer cimport PyBUF_FORMAT, PyBuffer_FillInfo, PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from cpython.number cimport PyIndex_Check
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp, memcpy, memmove, memset

from cuda.bindings._internal.marshal_api cimport *

import_marshal()

include "record_parts/memory.pxi"
include "record_parts/sequences.pxi"
include "record_parts/layouts.pxi"
include "record_parts/classes.pxi"
include "record_parts/fields.pxi"
include "record_parts/calls.pxi"
