"""`python -m sitegen.describe MAJOR`: read the API of that major's wheels, which must be importable.

Names and types come from the stubs and sources. Docstrings come from the live objects, as the bindings' stubs have few.
"""

import ast
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import griffe

from sitegen import NEWEST, model
from sitegen.model import Code, Entry, Module, Package, Signature
from sitegen.public_names import public_modules, public_names

_PROTOCOLS = {"__cuda_stream__", "__dlpack__", "__dlpack_device__", "__enter__", "__getitem__", "__len__", "__sub__"}
_KIND_BY_BASE = {"Handle": "handle", "Struct": "struct", "RecordBase": "struct"}
_LONGEST_VALUE = 120


def _final(found: griffe.Object | griffe.Alias) -> griffe.Object:
    return found.final_target if isinstance(found, griffe.Alias) else found


def _members(owner: griffe.Object) -> dict[str, griffe.Object | griffe.Alias]:
    """griffe keeps a stub's overloads apart, waiting for an implementation that never comes."""
    overloads = owner.overloads if isinstance(owner, griffe.Module | griffe.Class) else {}
    for forms in filter(None, overloads.values()):
        forms[-1].overloads, forms[-1].parent = forms, owner  # type: ignore[assignment]
    return owner.members | {name: forms[-1] for name, forms in overloads.items() if forms}


def _exports(module: griffe.Module) -> list[str]:
    """A stub exports what it defines, and what it imports with `*` or `as` the same name."""
    if module.exports:
        return sorted(map(str, module.exports))
    names = {name for name, found in _members(module).items() if not found.is_alias and not found.is_module}
    if isinstance(module.filepath, Path):
        stub = module.filepath.with_suffix(".pyi")
        tree = ast.parse((stub if stub.exists() else module.filepath).read_bytes())
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
            for alias in node.names:
                if alias.name == "*":
                    names.update(_exports(module.modules_collection[str(node.module)]))
                elif alias.asname == alias.name and not module[alias.name].is_module:
                    names.add(alias.name)
    return sorted(name for name in names if not name.startswith("_") and name != "TYPE_CHECKING")


def _doc(found: griffe.Object, live: object) -> str:
    if found.is_attribute and "property" not in found.labels and not inspect.isdatadescriptor(live):
        live = None  # A constant would give the docstring of its class.
    text = getattr(live, "__doc__", None) if live is not None else None
    return inspect.cleandoc(text if isinstance(text, str) else found.docstring.value if found.docstring else "")


class Describer:
    def __init__(self, tree: griffe.Object) -> None:
        self.tree = tree
        self.mentioned: dict[str, griffe.Object] = {}
        self.exported: set[str] = set()

    def _origin(self, name: griffe.ExprName) -> str:
        path = name.canonical_path
        if not path.startswith("cuda."):
            return ""
        try:
            found = _final(self.tree[path.removeprefix("cuda.")])
        except (KeyError, griffe.AliasResolutionError):
            return ""
        if found.parent and found.parent.is_module and not found.is_module:
            self.mentioned[found.path] = found
        return found.path

    def code(self, lead: str, expression: str | griffe.Expr | None) -> Code:
        if expression is None:
            return []
        pieces = [expression] if isinstance(expression, str) else expression.iterate(flat=True)
        code = [(lead, "")]
        for piece in pieces:
            origin = self._origin(piece) if isinstance(piece, griffe.ExprName) else ""
            # The source's own name for a module of core, as in `tma.TensorMapSwizzle`, means nothing to a reader.
            if origin in self.mentioned and origin.startswith("cuda.core.") and code[-1][0] == ".":
                del code[-2:]
            code.append((piece.name if isinstance(piece, griffe.ExprName) else str(piece), origin))
        return code

    def _parameters(self, function: griffe.Function) -> Iterator[Code]:
        kinds = griffe.ParameterKind
        is_method = function.parent is not None and function.parent.is_class and "staticmethod" not in function.labels
        has_star = False
        for parameter in list(function.parameters)[is_method:]:
            if parameter.kind is kinds.keyword_only and not has_star:
                yield [("*", "")]
            has_star |= parameter.kind in (kinds.keyword_only, kinds.var_positional)
            stars = "*" * (parameter.kind is kinds.var_positional) + "**" * (parameter.kind is kinds.var_keyword)
            default = [] if stars else self.code(" = ", parameter.default)
            yield [(stars + parameter.name, ""), *self.code(": ", parameter.annotation), *default]

    def _function(self, name: str, function: griffe.Function, live: object) -> Entry:
        signatures = [
            Signature(list(self._parameters(form)), self.code(" → ", form.returns))
            for form in function.overloads or [function]
        ]
        kind = "method" if function.parent and function.parent.is_class else "function"
        kind = next(iter(function.labels & {"classmethod", "staticmethod"}), kind)
        return Entry(name, kind, function.path, signatures, _doc(function, live))

    def _attribute(self, name: str, attribute: griffe.Attribute, live: object) -> Entry:
        in_class = attribute.parent is not None and attribute.parent.is_class
        annotation = None if str(attribute.annotation) in ("Final", "TypeAlias") else attribute.annotation
        tail = self.code(": ", annotation)
        is_computed = isinstance(attribute.value, griffe.ExprCall) or attribute.labels == {"instance-attribute"}
        if isinstance(live, int | str):
            tail += self.code(" = ", repr(live if type(live) in (bool, int, str) else getattr(live, "value", live)))
        elif isinstance(live, tuple) and not in_class:
            tail += self.code(" = ", repr(live))
        elif not is_computed and len(str(attribute.value)) < _LONGEST_VALUE:
            tail += self.code(" = ", attribute.value)
        kind = "attribute" if in_class else "data"
        return Entry(name, kind, attribute.path, [Signature(None, tail)], _doc(attribute, live))

    def _class(self, name: str, cls: griffe.Class, live: object) -> Entry:
        # The bindings have a few bases for hundreds of classes, so those are described once.
        is_flat = cls.path.startswith("cuda.core.")
        ancestors = cls.mro()
        hidden = [base for base in ancestors if is_flat and base.path not in self.exported]
        if any(base.path in self.exported for base in ancestors):
            hidden = hidden[: [base.path in self.exported for base in ancestors].index(True)]
        members = {name: _final(found) for owner in (*hidden[::-1], cls) for name, found in _members(owner).items()}
        kind = next((_KIND_BY_BASE[base.name] for base in ancestors if base.name in _KIND_BY_BASE), "class")
        kind = "enum" if hasattr(live, "__members__") else kind
        kind = "exception" if isinstance(live, type) and issubclass(live, BaseException) else kind
        constructor = members.get("__init__") or members.get("__new__")
        parameters = list(self._parameters(constructor)) if isinstance(constructor, griffe.Function) else None
        if parameters and all(parameter[0][0].startswith("*") for parameter in parameters):
            parameters = None  # `*args, **kwargs` tells nothing.
        entries = [
            self.entry(member, found, inspect.getattr_static(live, member, None))
            for member, found in members.items()
            if not member.startswith("_") or member in _PROTOCOLS
        ]
        hidden_names = {base.name for base in hidden}
        bases = [self.code("", base) for base in cls.bases if str(base) not in hidden_names]
        return Entry(name, kind, cls.path, [Signature(parameters)], _doc(cls, live), bases, entries)

    def entry(self, name: str, found: griffe.Object, live: object) -> Entry:
        match found:
            case griffe.Class():
                return self._class(name, found, live)
            case griffe.Function():
                return self._function(name, found, getattr(live, "__func__", live))
            case griffe.Attribute():
                return self._attribute(name, found, live)
        raise TypeError(f"The reference cannot describe {found.path}, a {found.kind.value}")

    def _exported(self, module: ModuleType) -> dict[str, griffe.Object]:
        stub = self.tree[module.__name__.removeprefix("cuda.")]
        members = _members(stub)
        return {name: _final(members[name]) for name in _exports(stub)}

    def package(self, name: str) -> Package:
        exports = {module: self._exported(module) for module in public_modules(name)}
        self.exported = {found.path for names in exports.values() for found in names.values()}
        modules = [
            Module(
                module.__name__,
                inspect.cleandoc(module.__doc__ or ""),
                [self.entry(export, found, getattr(module, export)) for export, found in names.items()],
            )
            for module, names in exports.items()
            if names
        ]
        supporting: dict[str, Entry] = {}
        while paths := {path for path in self.mentioned if path.startswith(name)} - self.exported - set(supporting):
            for path in paths:
                found = self.mentioned[path]
                supporting[path] = self.entry(found.name, found, _live(path))
        types = sorted((entry for entry in supporting.values() if entry.name[0] != "_"), key=lambda entry: entry.name)
        return Package(name, importlib.import_module(name).__version__, modules, types, public_names(name))


def _live(path: str) -> object:
    """None for what exists only in a stub."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name, None) if importlib.util.find_spec(module) else None


def main(major: str) -> None:
    names = ["cuda.core", "cuda.pathfinder", "cuda.bindings"] if major == NEWEST else ["cuda.bindings"]
    bindings = importlib.import_module("cuda.bindings")
    if not bindings.__version__.startswith(f"{major}."):
        sys.exit(f"Expected the bindings for CUDA {major}, but {bindings.__file__} is {bindings.__version__}")
    tree = griffe.load("cuda", search_paths=[Path(bindings.__path__[0]).parents[1]], allow_inspection=False)
    model.save(major, [Describer(_final(tree)).package(name) for name in names])


if __name__ == "__main__":
    main(sys.argv[1])
