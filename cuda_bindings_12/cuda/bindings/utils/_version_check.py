# Copied from shared_codegen/support/cuda/bindings/utils/_version_check.py. Do not edit: run `nox -s regen`.
from cuda.bindings._internal._loader import envvar_bool

_SWITCH = "CUDA_PYTHON_DISABLE_MAJOR_VERSION_WARNING"
_has_checked = False


def warn_if_cuda_major_version_mismatch() -> None:
    """Warn, once per process, if the driver is for an older CUDA major than these bindings."""
    global _has_checked
    if _has_checked or envvar_bool(_SWITCH):
        return
    import warnings

    from cuda.bindings import driver

    status, version = driver.cuDriverGetVersion()
    if status:
        raise RuntimeError(f"cuDriverGetVersion failed with {status.name}")
    _has_checked = True
    ours, theirs = driver.CUDA_VERSION // 1000, version // 1000
    if theirs < ours:
        warnings.warn(
            f"These cuda-bindings are for CUDA {ours}, and this driver stops at CUDA {theirs}. "
            f"Update the driver, or install cuda-bindings {theirs}.*. Set {_SWITCH}=1 to hide this warning.",
            stacklevel=2,
        )
