"""The Python view of a library's C types: which are numbers, enums, handles or structs."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from bindgen import GeneratorError
from bindgen.model import CType, Enum, Model, Named, Pointer, Primitive, Record, Signature, Typedef, without_const
from bindgen.names import short_names
from bindgen.overrides import FaceSpec, Group, LibrarySpec, TypeOverride
from bindgen.primitives import PRIMITIVES
from bindgen.spelling import parse_type
from bindgen.styles import Style

_ANNOTATIONS = {
    "integer": ("Integer", "int"),
    "boolean": ("Integer", "bool"),
    "real": ("Real", "float"),
    "address": ("Memory", "int"),
    "string": ("String", "bytes"),
}
_PLAIN_HANDLE = ("Address", "int")


@dataclass(frozen=True)
class Value:
    """A type that passes between Python and C whole. Each is one row of the library's tables."""

    kind: str  # integer, boolean, real, enum, handle, struct, record, address or string
    name: str
    ctype: CType = field(compare=False)
    signed: bool = False
    renamed: str = ""
    is_plain: bool = False  # a handle with no class

    @property
    def public(self) -> str:
        """The name of its Python class."""
        return self.renamed or self.name

    @property
    def row(self) -> str:
        return "T_" + self.name.replace(" ", "_").replace(".", "_")

    @property
    def is_foreign(self) -> bool:
        """Whether this is `library.Class`, a handle of another library."""
        return "." in self.name

    @property
    def is_struct(self) -> bool:
        return self.kind in ("struct", "record")

    @property
    def is_class(self) -> bool:
        return self.kind not in _ANNOTATIONS and not self.is_plain

    @property
    def accepts(self) -> str:
        if not self.is_class:
            return _ANNOTATIONS.get(self.kind, _PLAIN_HANDLE)[0]
        return (
            self.public + {"enum": " | int", "handle": " | PlainInteger | None", "struct": "", "record": ""}[self.kind]
        )

    @property
    def gives(self) -> str:
        return self.public if self.is_class else _ANNOTATIONS.get(self.kind, _PLAIN_HANDLE)[1]


ADDRESS = Value("address", "address", Pointer(Primitive("void")))
STRING = Value("string", "string", Pointer(Primitive("char", const=True)))
# A flag that the library stores in an int.
INT_FLAG = Value("boolean", "int_flag", Primitive("int"))


class Values:
    def __init__(self, model: Model, spec: LibrarySpec, face: FaceSpec) -> None:
        self.model = model
        self.spec = spec
        self.style = Style(face, f"{spec.name}.toml")
        self.names = self.style.names
        styles = [Style(other, f"{spec.name}.toml") for other in spec.faces]
        # Where another face has classes for handles and structs, this one takes those too.
        self.knows_handles = any(style.has_handle_classes for style in styles)
        self.has_only_records = all(style.has_records for style in styles)
        self.by_name: dict[str, Value] = {}  # by C name; several names may share an enum
        self.used: dict[str, Value] = {}  # by row: every class, and whatever else needs a row
        self._groups: dict[str, list[tuple[str, int]]] = {}
        self._handle_by_target: dict[str, Value] = {}
        self._overrides: dict[str, list[TypeOverride]] = {}
        self._families: dict[str, str] = {}
        for name in model.types:
            if value := self._classify(name):
                self.by_name[name] = self.use(value)
        for name, group in face.groups.items():
            self._add_group(name, group)

    def use(self, value: Value) -> Value:
        return self.used.setdefault(value.row, value)

    @property
    def records(self) -> list[Value]:
        return [value for value in self.used.values() if value.kind == "record"]

    def _add_group(self, name: str, group: Group) -> None:
        numbers = self.model.numbers
        found = [pair for pair in short_names(numbers.items(), group.prefixes) if pair[0].isupper()]
        members = [pair for pair in found if any(fnmatchcase(pair[0], pattern) for pattern in group.only)]
        members += self._aliases(group.aliases, name)
        if not members:
            raise GeneratorError(f"{self.spec.name}.toml: the group {name} matches nothing")
        self._groups[name] = members
        self.use(Value("enum", name, Primitive("long long"), signed=any(number < 0 for _, number in members)))

    def _aliases(self, aliases: dict[str, str], where: str) -> list[tuple[str, int]]:
        if unknown := set(aliases.values()) - set(self.model.numbers):
            raise GeneratorError(f"{self.spec.name}.toml: {where} has an alias for the unknown `{min(unknown)}`")
        return [(alias, self.model.numbers[target]) for alias, target in aliases.items()]

    def enumerators(self, value: Value) -> list[tuple[str, int]]:
        """The members of an enum class. The first name for a number is the one that it prints as."""
        declared = self.model.declaration(value.ctype)
        if not isinstance(declared, Enum):
            return self._groups[value.name]
        overrides = self.overrides(value.name)
        prefixes = [prefix for found in overrides for prefix in found.prefixes]
        numbered = tuple((name, self.spec.value_of(name, number)) for name, number in declared.enumerators)
        declared = replace(declared, enumerators=numbered)
        members = short_names(numbered, prefixes) if prefixes else self.names.enumerators(declared, value.public)
        return members + [pair for found in overrides for pair in self._aliases(found.aliases, value.name)]

    def _record(self, declared: Record) -> Value:
        """All of a struct's typedefs are one class, named after the first."""
        typedefs = [other.name for other in self.model.types.values() if self._is_typedef_of(other, declared.name)]
        name = typedefs[0] if declared.tagged and typedefs else declared.name
        public = self.names.type(name)
        if declared.inside and isinstance(outer := self.model.types[declared.inside[0]], Record):
            public = self._record(outer).public + name.removeprefix(outer.name)
        return Value("record", name, Named(declared.name), renamed=public)

    def is_array(self, record: Value) -> bool:
        return any(found.array for found in self.overrides(record.name))

    def dtype_name(self, record: Value) -> str:
        return self.names.dtype(record.public)

    def version(self, record: Value) -> int:
        """What belongs in a record's first member, if that is `version`: the macro named after the struct."""
        declared = self.model.declaration(record.ctype)
        members = self.model.flat_members(declared) if isinstance(declared, Record) else []
        if not members or members[0].name != "version":
            return 0
        macros = [found.version for found in self.overrides(record.name) if found.version]
        return self.model.numbers[macros[0]] if macros else self.model.numbers.get(record.name.removesuffix("_t"), 0)

    def overrides(self, name: str) -> list[TypeOverride]:
        if name not in self._overrides:
            value = self.by_name.get(name)
            # A record answers to its tag too, by which the other faces know it.
            names = (
                {name, value.ctype.name}
                if value and value.kind == "record" and isinstance(value.ctype, Named)
                else {name}
            )
            self._overrides[name] = [found for found in self.spec.type if sum(map(found.matches, names))]
        return self._overrides[name]

    def _classify(self, name: str) -> Value | None:
        ctype = Named(name)
        resolved = self.model.resolve(ctype)
        declared = self.model.declaration(ctype)
        if isinstance(declared, Enum):
            typedefs = [other.name for other in self.model.types.values() if self._is_typedef_of(other, declared.name)]
            is_only_a_tag = typedefs and (declared.tagged or declared.name == f"{typedefs[0]}_t")
            public = typedefs[0] if is_only_a_tag else declared.name
            return Value("enum", public, Named(declared.name), declared.signed, self.names.type(public))
        if isinstance(declared, Record):
            if declared.members is None or self._is_opened(name):
                return None
            return self._record(declared) if self.style.has_records else self._class("struct", name)
        if not self.knows_handles:
            return ADDRESS if isinstance(resolved, Pointer) else self.find(resolved)
        if isinstance(resolved, Primitive):
            info = PRIMITIVES.get(resolved.name)
            return self._class("handle", name, info.signed) if info and info.kind == "integer" else None
        if isinstance(resolved, Pointer):
            handle = self._class("handle", name)
            if isinstance(resolved.target, Named):
                self._handle_by_target.setdefault(resolved.target.name, handle)
            return handle
        return None

    def _class(self, kind: str, name: str, signed: bool = False) -> Value:
        is_plain = kind == "handle" and not self.style.has_handle_classes
        return Value(kind, name, Named(name), signed, self.names.type(name), is_plain)

    @staticmethod
    def _is_typedef_of(declared: object, name: str) -> bool:
        return isinstance(declared, Typedef) and declared.target == Named(name)

    def _is_opened(self, name: str) -> bool:
        """Whether this is an anonymous union, whose members belong to the struct around it."""
        declared = self.model.types[name]
        return isinstance(declared, Record) and declared.inside is not None and "_anonymous" in name

    def find(self, ctype: CType) -> Value | None:
        """The value that a C type holds, or None for a type that needs a rule of its own."""
        if isinstance(ctype, Named):
            return self.by_name.get(ctype.name)
        if isinstance(ctype, Primitive) and (info := PRIMITIVES.get(ctype.name)):
            return Value(info.kind, ctype.name, without_const(ctype), info.signed)
        if not isinstance(ctype, Pointer):
            return None
        if ctype.target == Primitive("char", const=True):
            return STRING
        if without_const(ctype.target) == Primitive("void") or isinstance(ctype.target, Signature):
            return ADDRESS
        declared = self.model.declaration(ctype.target)
        is_opaque = isinstance(declared, Record) and declared.members is None
        return self._handle_by_target.get(declared.name) if declared and is_opaque else None

    def named(self, text: str, where: str) -> Value:
        """The value that an override file names."""
        if "." in text and not self.style.has_handle_classes:
            return self.use(ADDRESS)
        if "." in text:
            return self.use(Value("handle", text, Primitive("uint64_t")))
        value = INT_FLAG if text == INT_FLAG.name else self.find(parse_type(text, self.model.types.__contains__))
        if value is None:
            raise GeneratorError(f"{where}: `{text}` is not a type of this library")
        return self.use(value)

    def base(self, value: Value) -> Value | None:
        """A typedef of a struct is a subclass of it."""
        declared = self.model.types.get(value.name)
        return self.find(declared.target) if value.kind == "struct" and isinstance(declared, Typedef) else None

    def foreign_base(self, value: Value) -> str:
        """`library.Class`, for a handle or struct that is a subclass of another library's."""
        if value.is_foreign:
            return value.name
        if value.is_plain or value.kind == "record":
            return ""
        return next((found.bases[value.name] for found in self.overrides(value.name) if value.name in found.bases), "")

    def is_pointer(self, value: Value) -> bool:
        return isinstance(self.model.resolve(value.ctype), Pointer)

    def family(self, value: Value) -> str:
        """Handles of one family can stand for each other. Only pointers to opaque structs have one."""
        if value.name not in self._families:
            self._families[value.name] = self._find_family(value)
        return self._families[value.name]

    def _find_family(self, value: Value) -> str:
        resolved = self.model.resolve(value.ctype)
        declared = self.model.declaration(resolved.target) if isinstance(resolved, Pointer) else None
        if not isinstance(declared, Record):
            return ""
        return next((found.family for found in self.overrides(value.name) if found.family), declared.name)

    def accepts(self, value: Value) -> str:
        """The stub type of an argument, which for a handle includes its family."""
        if value.kind == "record" and not self.has_only_records:
            return f"{value.public} | Struct"
        if value.kind != "handle" or value.is_plain or not (family := self.family(value)):
            return value.accepts
        others = [other for other in self.used.values() if other.kind == "handle" and self.family(other) == family]
        foreign = [base for other in others if (base := self.foreign_base(other))]
        return " | ".join([*(other.public for other in others), *foreign, "PlainInteger", "None"])

    def gives(self, value: Value) -> str:
        """The stub type of a function's result."""
        plain = {"enum": "int", "string": "str"} if self.style.plain_results else {}
        return plain.get(value.kind, value.gives)

    def to_python(self, value: Value, local: str) -> str:
        """Code that turns a C result into its Python form."""
        if value.kind == "address" or (value.is_plain and self.is_pointer(value)):
            return f"<size_t>{local}"
        if value.kind in ("integer", "real") or value.is_plain:
            return local
        if self.style.plain_results and value.kind in ("enum", "string"):
            return f"<long long>{local}" if value.kind == "enum" else f"from_text({local})"
        return f"from_c(&{self.use(value).row}, &{local})"
