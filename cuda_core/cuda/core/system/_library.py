"""Starting NVML, and calling the functions that an older driver may lack."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cuda.bindings import nvml
from cuda.bindings.errors import FunctionNotFoundError
from cuda.core._base.errors import format_version
from cuda.core._base.process import generation

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_started_in_generation = -1


def initialize() -> None:
    """NVML counts its starts and is never shut down here, so threads that race to start it do no harm."""
    global _started_in_generation
    if _started_in_generation != generation():
        nvml.init_v2()
        _started_in_generation = generation()


def call_since(
    minimum: int, function: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Call a function that CUDA `minimum` added. It is tried first, as drivers often have it a release early."""
    try:
        return function(*args, **kwargs)
    except FunctionNotFoundError as error:
        raise FunctionNotFoundError(
            f"nvml.{function.__name__} needs a driver for CUDA {format_version(minimum)} or later, "
            f"and this driver is for CUDA {format_version(nvml.system_get_cuda_driver_version())}"
        ) from error
