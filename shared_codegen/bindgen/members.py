"""Decides how Python reads and sets each member of a struct."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.expressions import Size
from bindgen.model import Array, Pointer, Primitive, Record, Variable, without_const
from bindgen.overrides import PartsOverride, construct, merged_options
from bindgen.spelling import plain, safe_name
from bindgen.values import ADDRESS, Value, Values

_BYTE_TYPES = (Primitive("char"), Primitive("unsigned char"), Primitive("uint8_t"))


@dataclass(frozen=True)
class MemberOptions:
    shape: str = ""
    size: str = ""
    writes: bool = False  # the library writes through this pointer, or stores this list of handles
    optional: bool = False  # a list that may stay null, whatever its count says
    reads_address: bool = False  # a list that reads as its address, and takes one too
    sets_count: bool = False  # setting this list also sets the member that `size` names


@dataclass(frozen=True)
class Member:
    variable: Variable
    shape: str  # value, array, text, bytes, list, buffer or kernel_parameters
    value: Value
    length: int
    options: MemberOptions

    @property
    def python_name(self) -> str:
        return safe_name(self.variable.name)

    @property
    def size(self) -> Size | None:
        return Size(self.options.size) if self.options.size else None

    @property
    def gives(self) -> str:
        if self.shape in ("text", "bytes"):
            return "bytes"
        if self.options.reads_address:
            return "int"
        return f"list[{self.value.gives}]" if self.shape in ("array", "list") else self.value.gives

    @property
    def accepts(self) -> str:
        items = f"Sequence[{self.value.accepts}]"
        single = f" | {self.value.name}" if self.value.kind == "struct" else ""
        return {
            "text": "bytes | bytearray | str",
            "bytes": "Buffer",
            "array": items,
            "list": f"{items} | Memory" if self.options.reads_address else f"{items}{single} | None",
            "kernel_parameters": "KernelParameters",
        }.get(self.shape, self.value.accepts)


def _classify(variable: Variable, options: MemberOptions, values: Values) -> tuple[str, Value | None, int]:
    ctype = variable.type if values.find(variable.type) else values.model.resolve(variable.type)
    if isinstance(ctype, Array):
        element, length = ctype.element, ctype.length
        while isinstance(element, Array):
            length *= element.length
            element = element.element
        return (
            options.shape or ("bytes" if without_const(element) in _BYTE_TYPES else "array"),
            values.find(element),
            length,
        )
    if options.shape == "list" and isinstance(ctype, Pointer) and options.size:
        return "list", values.find(ctype.target), 0
    if options.shape in ("buffer", "kernel_parameters") or values.find(ctype) == ADDRESS:
        return options.shape or "buffer", ADDRESS if isinstance(ctype, Pointer) else None, 0
    value = values.find(ctype)
    # A `char *` member needs an override, as nothing says who owns the text.
    return "value", None if options.shape or (value and value.kind == "string") else value, 0


def classify_members(record: Record, values: Values) -> list[Member]:
    overrides: list[PartsOverride] = list(values.overrides(record.name))
    members = []
    for variable in values.model.flat_members(record):
        where = f"{record.name}.{variable.name}"
        options = construct(MemberOptions, merged_options(overrides, variable.name, where), where)
        shape, value, length = _classify(variable, options, values)
        if value is None or shape not in ("value", "array", "text", "bytes", "list", "buffer", "kernel_parameters"):
            raise GeneratorError(f"{where}: no rule covers `{plain(variable.type)}`; give it a [[type]] override")
        members.append(Member(variable, shape, values.use(value), length, options))
    return members
