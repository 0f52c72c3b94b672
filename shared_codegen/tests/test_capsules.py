"""Compiled extensions import our functions by name and signature string, so neither may ever change.

`capsules/cu<major>.txt` is the record. A new function is added to it by running this file.
"""

import ctypes
import importlib
import pkgutil
from pathlib import Path

from machine import MAJOR

import cuda.bindings

RECORD = Path(__file__).parent / "capsules" / f"cu{MAJOR}.txt"


def exported():
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    modules = [found.name for found in pkgutil.iter_modules(cuda.bindings.__path__) if found.name.startswith("cy")]
    return {
        f"{module}.{function}: {name_of(capsule).decode()}"
        for module in modules
        for function, capsule in importlib.import_module(f"cuda.bindings.{module}").__pyx_capi__.items()
    }


def recorded():
    return set(RECORD.read_text().splitlines())


def test_no_recorded_signature_is_gone_or_changed():
    assert recorded() - exported() == set()


def test_every_signature_is_recorded():
    assert exported() - recorded() == set(), f"run `python {__file__}` to add these"


def test_the_signature_that_rmm_asks_for():
    signature = "cudaError_t (void *, void const *, size_t, enum cudaMemcpyKind, cudaStream_t)"
    assert f"cyruntime.cudaMemcpyAsync: {signature}" in exported()


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(exported() | recorded())))
