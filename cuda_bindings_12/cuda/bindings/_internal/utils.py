# Copied from shared_codegen/support/cuda/bindings/_internal/utils.py. Do not edit: run `nox -s regen`.
"""Errors that numba-cuda, nvmath-python and cuda.core import from this path."""


class FunctionNotFoundError(RuntimeError):
    """The loaded library is too old to have this function."""


class NotSupportedError(RuntimeError):
    """This platform or library version cannot do what was asked."""
