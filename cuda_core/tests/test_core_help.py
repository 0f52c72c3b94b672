"""What an editor and `help()` show for each public name. No GPU is needed.

A name is public if a public module exports it, if it is a class that a public signature mentions or that derives from
one, or if it is a member of such a class. Each has a docstring at run time, and the same one in the installed file that
an editor reads: the stub if there is one, and otherwise the source. A docstring names every parameter, in backticks or
on a line that starts with `name: `. These cannot have a docstring in both places, and follow other rules:

- A field is named by its class's docstring, as is a parameter of the constructor.
- A constant or a type alias has a docstring only for the editor.
- The members of an enum, and of the classes in `NAMED_AFTER_CONSTANTS`, are described together by their class.
"""

import ast
import functools
import importlib
import inspect
import itertools
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import cuda.core
from cuda.core._build_info import BUILD_MAJOR

pytestmark = pytest.mark.ours_only

NAMED_AFTER_CONSTANTS = {"DeviceProperties", "GraphDebugPrintOptions"}
# They are an argument of the user's function, and the items of a tuple's subclass.
ALSO_PUBLIC = {"ViewProxy", "FieldValue", "GpuDynamicPstatesUtilization", "SystemEvent", "ThermalSensor"}
# Their subclasses are internal.
KNOWN_BY_THEIR_BASE = (Exception, cuda.core.Program)
PROTOCOLS = {"__call__", "__cuda_array_interface__", "__cuda_stream__", "__dlpack__", "__dlpack_device__"}
# Their parameters are the protocol's, and only libraries pass them.
CALLED_BY_LIBRARIES = {"__dlpack__"}


class Declaration(NamedTuple):
    node: ast.stmt
    doc: str
    module: str

    @property
    def is_in_stub(self):
        return stub_of(self.module).exists()


def clean(doc):
    return inspect.cleandoc(doc or "").strip()


def declarations(body, module):
    found = {}
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.If):  # Such as `if TYPE_CHECKING`, which an editor takes.
            found |= declarations(node.body, module)
        elif isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if not any(ast.unparse(decorator).endswith(".setter") for decorator in node.decorator_list):
                found[node.name] = Declaration(node, clean(ast.get_docstring(node)), module)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found[ast.unparse(target)] = Declaration(node, clean(following.value.value) if is_text else "", module)
    return found


def stub_of(module_name):
    path = Path(sys.modules[module_name].__file__)
    return path.with_name(path.name.partition(".")[0] + ".pyi")


@functools.cache
def editors_tree(module_name):
    stub = stub_of(module_name)
    path = stub if stub.exists() else stub.with_suffix(".py")
    return ast.parse(path.read_bytes() if path.exists() else "")


@functools.cache
def declared_in(module_name):
    return declarations(editors_tree(module_name).body, module_name)


@functools.cache
def all_modules():
    names = [found.name for found in pkgutil.walk_packages(cuda.core.__path__, "cuda.core.")]
    return [cuda.core, *map(importlib.import_module, names)]


def public_modules():
    return [module for module in all_modules() if "._" not in module.__name__]


@functools.cache
def exports():
    """Each exported value by its full name, with its declaration."""
    found = {}
    for module in public_modules():
        for name in getattr(module, "__all__", vars(module)):
            value = getattr(module, name)
            if inspect.isclass(value) or inspect.isroutine(value):
                homes = [value.__module__] if value.__module__.startswith("cuda.") else []
                own_name = value.__name__
            else:
                homes, own_name = [each.__name__ for each in all_modules() if name in declared_in(each.__name__)], name
            if homes and not name.startswith("_") and name != "TYPE_CHECKING":
                found[f"{module.__name__}.{name}"] = value, declared_in(homes[0]).get(own_name)
    return found


def class_declaration(cls):
    home = cls.__module__
    if not hasattr(sys.modules.get(home), "__file__"):  # For the sake of pickles, it names an alias.
        home = next(module.__name__ for module in all_modules() if cls.__name__ in declared_in(module.__name__))
    return declared_in(home).get(cls.__name__)


def our_bases(cls):
    return [base for base in cls.__mro__ if base.__module__.startswith("cuda.core.")]


def declared_members(cls):
    found = {}
    for base in reversed(our_bases(cls)):
        if declaration := class_declaration(base):
            found |= declarations(declaration.node.body, declaration.module)
    return found


def members(cls):
    """The value and the declaration of each. A field may lack either."""
    declared = declared_members(cls)
    names = {*declared, *(name for base in our_bases(cls) for name in vars(base))}
    public = (name for name in names if not name.startswith("_") or name in PROTOCOLS)
    return {name: (inspect.getattr_static(cls, name, None), declared.get(name)) for name in public}


def words_in_signature(declaration):
    """All but the module's type aliases, which may have the name of a class elsewhere."""
    if not declaration:
        return set()
    parts = [getattr(declaration.node, part, None) for part in ("args", "returns", "annotation")]
    words = {word for part in filter(None, parts) for word in re.findall(r"\w+", ast.unparse(part))}
    return {word for word in words if inspect.isclass(vars(sys.modules[declaration.module]).get(word, object))}


@functools.cache
def public_classes():
    ours = {
        value
        for module in all_modules()
        for value in vars(module).values()
        if inspect.isclass(value) and value.__module__.startswith("cuda.core.") and value.__name__[0] != "_"
    }
    exported = {value for value, _ in exports().values() if inspect.isclass(value)}
    words = ALSO_PUBLIC.union(*(words_in_signature(declaration) for _, declaration in exports().values()))
    found, count = set(exported), 0
    while count != len(found):
        count = len(found)
        words.update(*(words_in_signature(declaration) for cls in found for _, declaration in members(cls).values()))
        found |= {cls for cls in ours if cls.__name__ in words}
        found |= {cls for cls in ours if found.intersection(cls.__mro__) and not issubclass(cls, KNOWN_BY_THEIR_BASE)}
    return sorted(found, key=lambda cls: (cls.__name__, cls.__module__))


def parameters(node):
    arguments = node.args
    listed = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [each.arg for each in listed if each and each.arg not in ("self", "cls")]


def signature_names(cls):
    try:
        return list(inspect.signature(cls).parameters)
    except ValueError:
        return None


def constructor_parameters(cls):
    """None for a class that only the library makes."""
    declared = declared_members(cls)
    declaration = declared.get("__init__") or declared.get("__new__")
    is_exported = any(value is cls for value, _ in exports().values())
    if not declaration or not is_exported or issubclass(cls, Exception):
        return None
    return None if isinstance(declaration.node.body[0], ast.Raise) else signature_names(cls)


def unmentioned(names, doc):
    return [name for name in names if not re.search(rf"(?m)`{name}`|^{name}: ", doc)]


def described_but_absent(names, doc):
    return sorted(set(re.findall(r"(?m)^(\w+): ", doc)) - set(names))


def docstring_faults(live_doc, declaration):
    if not clean(live_doc):
        yield "has no docstring at run time"
    if not declaration or not declaration.doc:
        yield "has no docstring for the editor"
    elif declaration.is_in_stub and declaration.doc != clean(live_doc):
        yield "has another docstring in its stub than at run time"


def function_faults(name, value, declaration):
    yield from docstring_faults(getattr(value, "__func__", value).__doc__, declaration)
    if declaration and isinstance(declaration.node, ast.FunctionDef) and name not in CALLED_BY_LIBRARIES:
        names = parameters(declaration.node)
        yield from (f"does not describe `{each}`" for each in unmentioned(names, declaration.doc))
        yield from (f"describes `{each}`, which it lacks" for each in described_but_absent(names, declaration.doc))


def is_field(value, declaration):
    """An extension type's attributes are properties, which can have docstrings."""
    if isinstance(value, property) or inspect.isgetsetdescriptor(value):
        return False
    if declaration:
        return not isinstance(declaration.node, ast.FunctionDef | ast.AsyncFunctionDef)
    return not callable(value)


def class_faults(cls):
    doc, own = clean(cls.__doc__), members(cls)
    if cls is not cuda.core.system.typing.FieldId:  # It is a generated table of the bindings.
        yield from ((cls.__name__, fault) for fault in docstring_faults(doc, class_declaration(cls)))
    if hasattr(cls, "__members__") or cls.__name__ in NAMED_AFTER_CONSTANTS:
        return
    fields = [name for name, member in own.items() if is_field(*member)]
    # A base that is public too has described its own fields.
    inherited = {name for base in cls.__mro__[1:] if base in public_classes() for name in members(base)}
    needed = [*(name for name in fields if name not in inherited), *(constructor_parameters(cls) or ())]
    yield from ((cls.__name__, f"does not describe `{name}`") for name in unmentioned(needed, doc))
    constructor = declared_members(cls).get("__init__")
    known = [*needed, *own, *(parameters(constructor.node) if constructor else ())]
    yield from ((cls.__name__, f"describes `{name}`, which it lacks") for name in described_but_absent(known, doc))
    for name in own.keys() - fields:
        yield from ((f"{cls.__name__}.{name}", fault) for fault in function_faults(name, *own[name]))


def test_the_search_reaches_what_calls_return():
    names = {cls.__name__ for cls in public_classes()}
    assert {"Device", "KernelOccupancy", "FanInfo", "MappedBuffer", "Neighbours", "Globals"} <= names
    assert not {"Resource", "Holder", "Ledger", "Job"} & names
    assert {"cuda.core.launch", "cuda.core.HOST_COPY_FN", "cuda.core.typing.DevicePointerType"} <= exports().keys()


def test_every_public_name_has_a_docstring():
    faults = [fault for cls in public_classes() for fault in class_faults(cls)]
    for module in public_modules():
        tree = editors_tree(module.__name__)
        declaration = Declaration(tree, clean(ast.get_docstring(tree)), module.__name__)
        faults += [(module.__name__, fault) for fault in docstring_faults(module.__doc__, declaration)]
    for name, (value, declaration) in exports().items():
        if inspect.isroutine(value):
            faults += [(name, fault) for fault in function_faults(name, value, declaration)]
        elif not inspect.isclass(value) and not declaration.doc:
            faults.append((name, "has no docstring for the editor"))
    assert not faults, "\n".join(sorted(" ".join(fault) for fault in faults))


def test_every_package_of_lazy_names_has_a_stub():
    """Jedi, which many editors use, does not follow imports that are under our own `TYPE_CHECKING = False`."""
    lazy = [module.__name__ for module in all_modules() if {"__path__", "__getattr__"} <= vars(module).keys()]
    assert "cuda.core.graph" in lazy
    assert [name for name in lazy if not stub_of(name).exists()] == []


def test_every_public_class_has_a_signature():
    # A plain subclass of `int` is called as that is, which has no signature either.
    lacking = [cls.__name__ for cls in public_classes() if signature_names(cls) is None and cls.__bases__ != (int,)]
    assert lacking == []


def test_the_signatures_of_extension_types_match_their_stubs_and_their_code():
    """They are text at the start of a docstring, so they could fall behind."""
    checked = set()
    for cls in public_classes():
        declared = declared_members(cls)
        constructor = declared.get("__init__") or declared.get("__new__")
        if constructor and constructor.is_in_stub:
            assert signature_names(cls) == parameters(constructor.node), cls
            if "__init__" in declared:
                # The first unknown keyword is the one that is reported.
                with pytest.raises(TypeError, match="no_such_name"):
                    cls(**dict.fromkeys([*signature_names(cls), "no_such_name"]))
            checked.add(cls.__name__)
    assert {"Device", "DeviceMemoryResource", "LaunchConfig"} <= checked


@pytest.mark.skipif(BUILD_MAJOR < 13, reason="slow, and every major has the same stubs")
def test_the_stubs_match_the_modules(tmp_path):
    # A module with no stub is its own description, and the linter has checked it.
    sources = [module for module in all_modules() if module.__file__.endswith(".py")]
    patterns = [
        re.escape(module.__name__) + (r"\.\w+" if hasattr(module, "__path__") else r"\..*")
        for module in sources
        if not stub_of(module.__name__).exists()
    ]
    (tmp_path / "sources.txt").write_text(f"({'|'.join(patterns)})\n")
    folder = Path(__file__).with_name("stubtest")
    options = ["--mypy-config-file", folder / "mypy.ini", "--allowlist", folder / "allowlist.txt"]
    # Marking every extension type as a disjoint base would only refine which code mypy calls unreachable.
    options += ["--allowlist", "sources.txt", "--ignore-disjoint-bases", "--concise"]
    command = [sys.executable, "-m", "mypy.stubtest", *options, "cuda.core"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
    assert done.returncode == 0, (done.stdout + done.stderr)[:5000]
