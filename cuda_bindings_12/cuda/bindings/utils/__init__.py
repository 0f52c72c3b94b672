# Copied from shared_codegen/support/cuda/bindings/utils/__init__.py. Do not edit: run `nox -s regen`.
"""Helpers around the bindings."""

from cuda.bindings._internal._loader import envvar_bool
from cuda.bindings.utils._describe import describe
from cuda.bindings.utils._handles import get_cuda_native_handle
from cuda.bindings.utils._nvvm_options import check_nvvm_compiler_options
from cuda.bindings.utils._ptx import get_minimal_required_cuda_ver_from_ptx_ver, get_ptx_ver
from cuda.bindings.utils._version_check import warn_if_cuda_major_version_mismatch

__all__ = [
    "check_nvvm_compiler_options",
    "describe",
    "envvar_bool",
    "get_cuda_native_handle",
    "get_minimal_required_cuda_ver_from_ptx_ver",
    "get_ptx_ver",
    "warn_if_cuda_major_version_mismatch",
]
