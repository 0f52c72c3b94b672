"""Joins a library's model and its overrides into what the renderers write."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bindgen import GeneratorError
from bindgen.binding import Binding
from bindgen.choices import Choices, build_choices
from bindgen.members import Member, classify_members
from bindgen.model import Constant, CType, Function, Model, Named, Record, TypeDeclaration, Typedef
from bindgen.overrides import LibrarySpec
from bindgen.parse import files_behind, parse
from bindgen.records import Field, classify_fields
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


def _apply(model: Model, spec: LibrarySpec) -> Model:
    names = [*model.types, *model.left_out]
    names += [function.name for function in model.functions] + [constant.name for constant in model.constants]
    omitted = {name: override.why for name in names for override in spec.omit if override.matches(name)}
    return Model(
        {name: _retargeted(declared, spec, model) for name, declared in model.types.items() if name not in omitted},
        tuple(_retyped(function, spec, model) for function in model.functions if function.name not in omitted),
        tuple(_revalued(constant, spec) for constant in model.constants if constant.name not in omitted),
        model.left_out | omitted,
        model.texts,
    )


@dataclass
class Library:
    spec: LibrarySpec
    toolkit: Toolkit
    include: Path

    def __post_init__(self) -> None:
        spec = self.spec
        self.name = spec.name
        self.model = _apply(parse(self.include, spec.headers, spec.prelude, spec.load.per_thread_define), spec)
        self.values = Values(self.model, spec)
        self.choice_tables: dict[str, Choices] = {}
        self.members: dict[str, list[Member]] = {}
        self._fields: dict[str, list[Field]] = {}
        self.bindings: list[Binding] = []
        # Report every fault at once: a new CUDA release brings several.
        faults = []
        for declared in (*self.model.types.values(), *self.model.functions):
            try:
                if isinstance(declared, Function):
                    if not any(found.handwritten and found.matches(declared.name) for found in spec.function):
                        self.bindings.append(Binding(declared, self))
                elif isinstance(declared, Record) and (value := self.values.by_name.get(declared.name)):
                    if value.kind == "record":
                        self._fields[value.name] = classify_fields(declared, self.values)
                    else:
                        self.members[declared.name] = classify_members(declared, self.values)
            except GeneratorError as error:
                faults.append(f"{spec.name}.toml, CUDA {self.toolkit.release}: {error}")
        if faults:
            raise GeneratorError("\n".join(faults))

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

    def fields(self, record: Value) -> list[Field]:
        return self._fields.get(record.name, [])

    @cached_property
    def constants(self) -> list[tuple[str, int]]:
        """Those of the Python module. A macro in a group that takes a whole prefix is found only in its class."""
        grouped = tuple(prefix for group in self.spec.groups.values() if "*" in group.only for prefix in group.prefixes)
        return [
            (self.values.style.constant_name(constant.name), constant.value)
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
        return [(self.values.style.constant_name(name), text) for name, text in self.model.texts.items()]

    def choices(self, key_type: Value) -> Choices:
        if key_type.name not in self.choice_tables:
            self.choice_tables[key_type.name] = build_choices(key_type, self.spec.value, self.values)
        return self.choice_tables[key_type.name]
