# Copied from shared_codegen/support_12/cuda/bindings/_deprecation.py. Do not edit: run `nox -s regen`.
import warnings


def warn_of_move(old_module: str, new_name: str) -> None:
    message = f"The {old_module} module is deprecated, and CUDA 13 lacks it. Use cuda.bindings.{new_name} instead."
    warnings.warn(message, FutureWarning, stacklevel=3)
