"""Which CUDA this is: the major that cuda.core was built for, and the version of the driver."""

from cuda.core._base.errors import format_version
from cuda.core._build_info import BUILD_MAJOR as BUILD_MAJOR

_driver_version = 0


def driver_version() -> int:
    """The newest CUDA that the driver supports, such as 13000 for 13.0."""
    global _driver_version
    if not _driver_version:
        from cuda.core._base import driver

        _driver_version = driver.driver_get_version()
    return _driver_version


class UnsupportedVersionError(NotImplementedError):
    """A feature needs a newer CUDA. Callers catch it as `RuntimeError` or as `NotImplementedError`."""


def require_driver(minimum: int, feature: str) -> None:
    if driver_version() < minimum:
        raise UnsupportedVersionError(
            f"{feature} needs a driver for CUDA {format_version(minimum)} or later, "
            f"and this driver is for CUDA {format_version(driver_version())}"
        )


def has_cuda(minimum: int) -> bool:
    """Whether both the bindings and the driver have what CUDA `minimum` added."""
    return minimum // 1000 <= BUILD_MAJOR and (_driver_version or driver_version()) >= minimum


def require_cuda(minimum: int, feature: str) -> None:
    """Raise unless `has_cuda(minimum)`, and say which of the two is too old."""
    if minimum <= _driver_version and minimum // 1000 <= BUILD_MAJOR:
        return
    if minimum // 1000 > BUILD_MAJOR:
        raise UnsupportedVersionError(
            f"{feature} needs CUDA {format_version(minimum)} or later, "
            f"and this cuda.core was built for CUDA {BUILD_MAJOR}"
        )
    require_driver(minimum, feature)
