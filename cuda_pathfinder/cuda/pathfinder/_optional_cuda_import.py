"""Importing a CUDA module that may be absent. NVIDIA's cuda-core imports this private name."""

import importlib

from ._errors import DynamicLibNotFoundError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType


def _optional_cuda_import(
    fully_qualified_modname: str, *, probe_function: "Callable[[ModuleType], object] | None" = None
) -> "ModuleType | None":
    """The module, or None if it is not installed or `probe_function` finds that its library is not.

    Any other failure, such as a module that is there but lacks a dependency, is a fault and is raised.
    """
    try:
        module = importlib.import_module(fully_qualified_modname)
    except ModuleNotFoundError as error:
        if error.name == fully_qualified_modname:
            return None
        raise
    if probe_function is not None:
        try:
            probe_function(module)
        except DynamicLibNotFoundError:
            return None
    return module
