# Copied from shared_codegen/support_12/_cuda_bindings_legacy.py. Do not edit: run `nox -s regen`.
"""Gives `cuda` its deprecated `__version__`. A namespace package has no file of its own, so a `.pth` runs this."""

import cuda


def _get_attribute(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'cuda' has no attribute {name!r}")
    import warnings

    from cuda.bindings import __version__

    message = "cuda.__version__ is deprecated, and CUDA 13 lacks it. Use cuda.bindings.__version__ instead."
    warnings.warn(message, FutureWarning, stacklevel=2)
    return __version__


vars(cuda).setdefault("__getattr__", _get_attribute)
