from collections.abc import Callable
from types import ModuleType

def translated(module: ModuleType, error_for: Callable[[int], Exception]) -> dict[str, object]: ...
