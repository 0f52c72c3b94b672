# Copied from shared_codegen/support/cuda/bindings/utils/_handles.py. Do not edit: run `nox -s regen`.
from cuda.bindings._internal._marshal import is_opaque_handle


def get_cuda_native_handle(obj: object) -> int:
    """Return the C value of a handle such as a `CUstream`, as an integer."""
    if not is_opaque_handle(obj):
        raise TypeError(f"obj: expected a handle to a CUDA object, such as a CUstream, got {type(obj).__name__}")
    return int(obj)  # type: ignore[call-overload, no-any-return]
