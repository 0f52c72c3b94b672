"""Public names that are imported on first use, and are plain module attributes from then on.

A package whose modules are imported from outside it must export this way. Python locks a module before its package,
so a package that imported its own modules could deadlock with a thread that began with one of them.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def export_lazily(namespace: "dict[str, Any]", homes: dict[str, str], submodules: tuple[str, ...] = ()) -> None:
    """`homes` maps a module under `cuda.core` to the names it supplies, separated by spaces."""
    package = namespace["__name__"]
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def load(name: str) -> object:
        if name in submodules:
            return __import__(f"{package}.{name}", fromlist=["__name__"])
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}", name=name)
        value = namespace[name] = getattr(__import__(f"cuda.core.{home_of[name]}", fromlist=[name]), name)
        return value

    namespace.update(__all__=sorted(home_of), __getattr__=load, __dir__=lambda: sorted({*namespace, *home_of}))
