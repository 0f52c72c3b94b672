"""What the installed packages offer. It reads no stub, so that it can vouch for a reference that is made from them."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType


def public_modules(package: str) -> Iterator[ModuleType]:
    module = importlib.import_module(package)
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        # The `cy*` modules hold nothing for Python.
        if not found.name.startswith(("_", "cy")):
            yield from public_modules(f"{package}.{found.name}")


def _exports(module: ModuleType) -> Iterator[str]:
    if "__all__" in vars(module):
        yield from module.__all__
        return
    # A module with lazy names computes an `__all__` that has its imports too. The lazy ones are always its own.
    loaded = dict(vars(module))
    yield from (name for name in getattr(module, "__all__", ()) if name not in loaded)
    for name, value in loaded.items():
        is_ours = getattr(value, "__module__", "cuda.").startswith("cuda.")
        if is_ours and not isinstance(value, ModuleType) and not name.startswith("_") and name != "TYPE_CHECKING":
            yield name


def _own_members(cls: type, exported: set[type]) -> set[str]:
    """What a class does not share with a base that has an entry of its own, as all but core's hidden ones do."""
    described = [base for base in cls.__mro__[1:] if base in exported or not base.__module__.startswith("cuda.core.")]
    members = {name for base in cls.__mro__ if base not in described for name in vars(base)}
    members = {name for name in members if not any(hasattr(base, name) for base in described)}
    return {name for name in getattr(cls, "__members__", members) if not name.startswith("_")}


def public_names(package: str) -> set[str]:
    values = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in public_modules(package)
        for name in _exports(module)
    }
    classes = {name: value for name, value in values.items() if isinstance(value, type)}
    exported = set(classes.values())
    # A second name for a class only points to the first.
    firsts = {name: cls for name, cls in classes.items() if name.endswith(f".{cls.__name__}")}
    return {*values, *(f"{name}.{member}" for name, cls in firsts.items() for member in _own_members(cls, exported))}
