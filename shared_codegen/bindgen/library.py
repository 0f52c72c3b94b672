"""Joins a library's model and its overrides into what the renderers write."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bindgen import GeneratorError
from bindgen.binding import Binding
from bindgen.choices import Choices, build_choices
from bindgen.failures import Status
from bindgen.members import Member, classify_members
from bindgen.model import (
    Constant,
    CType,
    Enum,
    Function,
    Model,
    Named,
    Record,
    TypeDeclaration,
    Typedef,
    names_in,
    parts_of,
)
from bindgen.overrides import FaceSpec, LibrarySpec
from bindgen.parse import files_behind, parse
from bindgen.spelling import parse_type
from bindgen.toolkits import Toolkit
from bindgen.values import Value, Values


def _retyped(function: Function, spec: LibrarySpec, model: Model) -> Function:
    """Apply `c_type` options, which make a signature read as Cython callers expect it to."""
    parameters = list(function.parameters)
    for override in spec.function:
        for position, parameter in enumerate(parameters):
            text = override.parameters.get(parameter.name, {}).get("c_type")
            if text and override.matches(function.name):
                parameters[position] = replace(parameter, type=parse_type(text, model.types.__contains__))
    inline = function.inline and not spec.load.exports_inline_functions
    return replace(function, parameters=tuple(parameters), inline=inline)


def _revalued(constant: Constant, spec: LibrarySpec) -> Constant:
    return replace(constant, value=spec.value_of(constant.name, constant.value))


def _retargeted(declared: TypeDeclaration, spec: LibrarySpec, model: Model) -> TypeDeclaration:
    texts = [override.c_type for override in spec.type if override.c_type and override.matches(declared.name)]
    if texts and isinstance(declared, Typedef):
        return replace(declared, target=parse_type(texts[0], model.types.__contains__))
    return declared


def _without_dependents(types: dict[str, TypeDeclaration], functions: list[Function]) -> dict[str, str]:
    """Removes whatever uses a type that is missing, and says why for each."""
    reasons: dict[str, str] = {}
    known = -1
    while known != len(reasons):
        known = len(reasons)
        declarations: list[TypeDeclaration | Function] = [*types.values(), *functions]
        for declared in declarations:
            if missing := [name for part in parts_of(declared) for name in names_in(part) if name not in types]:
                reasons[declared.name] = f"it uses `{missing[0]}`, which is not bound"
                if isinstance(declared, Function):
                    functions.remove(declared)
                else:
                    del types[declared.name]
    return reasons


def _holder(declared: TypeDeclaration) -> str:
    """The struct in which a nameless one is declared."""
    return declared.inside[0] if isinstance(declared, Record) and declared.inside else ""


def _apply(model: Model, spec: LibrarySpec) -> Model:
    names = [*model.types, *model.left_out, *model.unsupported]
    names += [function.name for function in model.functions] + [constant.name for constant in model.constants]
    omitted = {name: override.why for name in names for override in spec.omit if override.matches(name)}
    types = {
        name: _retargeted(declared, spec, model)
        for name, declared in model.types.items()
        if name not in omitted and _holder(declared) not in omitted
    }
    functions = [_retyped(function, spec, model) for function in model.functions if function.name not in omitted]
    unsupported = {name: reason for name, reason in model.unsupported.items() if name not in omitted}
    unsupported |= _without_dependents(types, functions)
    constants = tuple(_revalued(constant, spec) for constant in model.constants if constant.name not in omitted)
    return Model(types, tuple(functions), constants, model.left_out | omitted, model.texts, unsupported)


class Library:
    """A library as one of its faces shows it. All faces share the model, the function table and the Cython API."""

    def __init__(
        self,
        spec: LibrarySpec,
        toolkit: Toolkit,
        include: Path,
        face: FaceSpec | None = None,
        model: Model | None = None,
    ) -> None:
        self.face = face or spec.faces[0]
        self.spec, self.toolkit, self.include, self.name = spec.for_face(self.face), toolkit, include, spec.name
        self.module = f"{self.face.name}.{spec.name}".lstrip(".")  # below `cuda.bindings`
        self.model = model or _apply(parse(include, spec.headers, spec.prelude, spec.load.per_thread_define), self.spec)
        self.values = Values(self.model, self.spec, self.face)
        self.style = self.values.style
        self.choice_tables: dict[str, Choices] = {}
        self.members: dict[str, list[Member]] = {}  # by the name of the struct's value
        self._bindings: dict[str, Binding] = {}
        self._classify()
        self.bindings = [found for found in self._bindings.values() if found.name not in self.aliases]
        others = [] if face else spec.faces[1:]
        self.faces = [self, *(Library(spec, toolkit, include, other, self.model) for other in others)]

    def _classify(self) -> None:
        # Report every fault at once: a new CUDA release brings several.
        faults = [f"{name}: {reason}; give it an [[omit]]" for name, reason in self.model.unsupported.items()]
        for declared in (*self.model.types.values(), *self.model.functions):
            try:
                if isinstance(declared, Function):
                    self._bind(declared)
                elif isinstance(declared, Record) and (value := self.values.by_name.get(declared.name)):
                    self.members[value.name] = classify_members(declared, self.values)
            except GeneratorError as error:
                faults += str(error).splitlines()
        if faults:
            raise GeneratorError(
                "\n".join(f"{self.name}.toml, CUDA {self.toolkit.release}: {fault}" for fault in faults)
            )

    def _bind(self, function: Function) -> None:
        overrides = [found for found in self.spec.function if found.matches(function.name)]
        if any(found.handwritten for found in overrides):
            return
        common = [found for found in overrides if not found.variant]
        name = self.style.names.function(function)
        other = self._bindings.get(name)
        if other and other.function.symbol != function.symbol and not other.is_variant:
            raise GeneratorError(f"{function.name}: {other.function.name} is `{name}` too; name one under [rename]")
        if not other:
            self._bindings[name] = Binding(function, self, name, common)
        for name in dict.fromkeys(found.variant for found in overrides if found.variant):
            own = [found for found in overrides if found.variant == name]
            self._bindings[name] = Binding(function, self, name, common + own)

    @cached_property
    def aliases(self) -> dict[str, str]:
        """More names for what the module has. A second typedef of an enum names the same class."""
        names = {*self._bindings, *(value.public for value in self.values.used.values() if value.is_class)}
        names.update(self.style.failures.class_names(self.failure).values())
        typedefs = {
            self.style.names.type(name): value.public
            for name, value in self.values.by_name.items()
            if value.kind == "enum" and isinstance(self.model.types[name], Typedef)
        }
        asked = {alias: target for alias, target in self.face.aliases.items() if target in names}
        return {alias: target for alias, target in typedefs.items() if alias not in names} | asked

    @cached_property
    def failure(self) -> Status:
        members = self.values.enumerators(self.status) if self.status.kind == "enum" else []
        declared = self.model.declaration(self.status.ctype)
        c_names = {number: name for name, number in declared.enumerators[::-1]} if isinstance(declared, Enum) else {}
        return Status(self.status.row, self.status.public, members, c_names, self.status_members)

    @property
    def status(self) -> Value:
        return self.values.named(self.spec.status, "status")

    @property
    def status_members(self) -> list[str]:
        """The members of the struct that functions return in place of a bare status, if there is one."""
        declared = self.model.declaration(Named(self.spec.status_struct)) if self.spec.status_struct else None
        return [member.name for member in declared.members or ()] if isinstance(declared, Record) else []

    def is_status(self, ctype: CType) -> bool:
        return ctype == Named(self.spec.status_struct) or self.values.find(ctype) == self.status

    @cached_property
    def constants(self) -> list[tuple[str, int]]:
        """Those of the Python module. A macro in a group that takes a whole prefix is found only in its class."""
        grouped = tuple(prefix for group in self.face.groups.values() if "*" in group.only for prefix in group.prefixes)
        return [
            (self.style.names.constant(constant.name), constant.value)
            for constant in self.model.constants
            if not constant.name.startswith(grouped)
        ]

    @cached_property
    def included_files(self) -> frozenset[str]:
        """The headers that Cython callers get. We declare the types of any other ourselves."""
        return files_behind(self.include, self.spec.includes)

    @cached_property
    def loaded_functions(self) -> list[Function]:
        """One per slot of the function table."""
        return list({function.symbol: function for function in self.model.functions if not function.inline}.values())

    @property
    def texts(self) -> list[tuple[str, str]]:
        return [(self.style.names.constant(name), text) for name, text in self.model.texts.items()]

    def choices(self, key_type: Value) -> Choices:
        if key_type.name not in self.choice_tables:
            self.choice_tables[key_type.name] = build_choices(key_type, self.spec.value, self.values)
        return self.choice_tables[key_type.name]
