"""Decides how Python reads and sets each member of a record: a struct of a library in the raising style."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.model import VOID, Array, CType, Pointer, Primitive, Record, Variable, without_const
from bindgen.overrides import PartsOverride, construct, merged_options
from bindgen.spelling import plain
from bindgen.styles import snake_case
from bindgen.values import Value, Values

_CHAR = Primitive("char")
_NUMBERS = {"i": ("Integer", "int"), "u": ("Integer", "int"), "p": ("Integer", "int"), "f": ("Real", "float")}


@dataclass(frozen=True)
class FieldOptions:
    count: str = ""  # the member that says how many items are in use
    address: bool = False  # a pointer that reads as an integer
    raw: bool = False  # items that read as one `bytes`


@dataclass(frozen=True)
class Field:
    variable: Variable
    name: str
    shape: str  # value, text, array, list, string or address
    category: str  # see `records.h`
    item: CType
    length: int
    count: str
    record: Value | None
    holds_arrays: bool  # its items are of an array class

    @property
    def gives(self) -> str:
        if self.shape in ("text", "string"):
            return "str"
        if self.shape == "address":
            return "int"
        if self.record:
            is_one_object = self.shape == "value" or self.holds_arrays
            whole = self.record.public if is_one_object else f"list[{self.record.public}]"
            return f"{whole} | list[Never]" if self.shape == "list" and self.holds_arrays else whole
        if self.shape == "value":
            return _NUMBERS[self.category][1]
        whole = {"y": "bytes", "p": "memoryview"}.get(self.category, "NDArray[Any]")
        return f"{whole} | list[Never]" if self.shape == "list" and self.category != "y" else whole

    @property
    def accepts(self) -> str:
        if self.shape in ("text", "string"):
            return "bytes | str"
        if self.shape == "address":
            return "Address | Buffer | RecordBase"
        if self.category == "y":
            return "bytes | bytearray"
        item = self.record.public if self.record else _NUMBERS[self.category][0]
        return item if self.shape == "value" else f"Iterable[{item}]"


def category_of(value: Value) -> str:
    """NumPy reads an enum as a signed integer, as C does."""
    by_kind = {"record": "r", "real": "f", "address": "p", "enum": "i"}
    return by_kind.get(value.kind, "i" if value.signed else "u")


def _shape(ctype: CType, options: FieldOptions, values: Values) -> tuple[str, CType, int]:
    """The shape of a member, the type of its items, and the length of an array."""
    resolved = values.model.resolve(ctype)
    if isinstance(resolved, Array):
        return "text" if without_const(resolved.element) == _CHAR else "array", resolved.element, resolved.length
    if not isinstance(resolved, Pointer):
        return "value", ctype, 0
    target = without_const(resolved.target)
    item = Primitive("unsigned char") if target in (VOID, _CHAR) or not options.count else target
    if options.count and not options.address:
        return "list", item, 0
    if options.address or (values.find(ctype) and target != _CHAR):
        return "address", item, 0
    return "string" if target == _CHAR else "", item, 0


def classify_fields(record: Record, values: Values) -> list[Field]:
    overrides: list[PartsOverride] = list(values.overrides(values.by_name[record.name].name))
    variables = values.model.flat_members(record)
    fields = []
    for variable in variables:
        where = f"{record.name}.{variable.name}"
        options = construct(FieldOptions, merged_options(overrides, variable.name, where), where)
        shape, item, length = _shape(variable.type, options, values)
        value = values.find(item)
        is_pointer = isinstance(values.model.resolve(item), Pointer)
        if not shape or not (value or is_pointer):
            raise GeneratorError(f"{where}: no rule covers `{plain(variable.type)}`; give it a [[type]] override")
        if options.count and options.count not in [other.name for other in variables]:
            raise GeneratorError(f"{where}: `{options.count}` is not a member")
        category = "y" if options.raw else category_of(value) if value and not is_pointer else "p"
        inner = value if category == "r" and shape != "address" else None
        name = values.spec.member_names.get(variable.name, snake_case(variable.name))
        holds_arrays = inner is not None and values.is_array(inner)
        fields.append(Field(variable, name, shape, category, item, length, options.count, inner, holds_arrays))
    return fields
