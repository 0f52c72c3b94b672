"""Decides how Python reads and sets each member of a struct."""

from dataclasses import dataclass, replace

from bindgen import GeneratorError
from bindgen.expressions import Size
from bindgen.model import VOID, Array, CType, Pointer, Primitive, Record, Variable, without_const
from bindgen.overrides import construct, merged_options
from bindgen.spelling import plain
from bindgen.values import ADDRESS, Value, Values

_CHAR, _BYTE = Primitive("char"), Primitive("unsigned char")
_SHAPES = ("value", "array", "text", "bytes", "list", "buffer", "kernel_parameters", "string")


@dataclass(frozen=True)
class MemberOptions:
    shape: str = ""
    length: str = ""  # the items, or for a buffer the bytes, that the library uses
    writes: bool = False  # the library writes through this pointer, or stores this list of handles
    optional: bool = False  # a list that may stay null, whatever its length says
    reads_address: bool = False  # a list that reads as its address, and takes one too
    sets_count: bool = False  # setting it also sets the member that `length` names
    raw: bool = False  # a record's items, which read as one `bytes`


@dataclass(frozen=True)
class Member:
    variable: Variable
    name: str
    shape: str
    value: Value
    capacity: int  # of an array
    options: MemberOptions
    in_record: bool
    holds_array_class: bool

    @property
    def length(self) -> Size | None:
        return Size(self.options.length) if self.options.length else None

    @property
    def gives(self) -> str:
        if self.shape == "string" or (self.shape == "text" and self.in_record):
            return "str"
        if self.shape in ("text", "bytes") or self.options.raw:
            return "bytes"
        if self.options.reads_address:
            return "int"
        if self.shape not in ("array", "list"):
            return self.value.gives
        if not self.in_record or (self.value.is_struct and not self.holds_array_class):
            return f"list[{self.value.gives}]"
        whole = {"record": self.value.public, "address": "Numbers"}.get(self.value.kind, "NDArray[Any]")
        return f"{whole} | list[Never]" if self.shape == "list" else whole

    @property
    def accepts(self) -> str:
        items = f"{'Iterable' if self.in_record else 'Sequence'}[{self.value.accepts}]"
        single = f" | {self.value.public}" if self.value.is_struct else ""
        return {
            "text": "bytes | bytearray | str",
            "string": "bytes | str",
            "bytes": "Buffer | list[int] | tuple[int, ...]" if self.in_record else "Buffer",
            "array": items,
            "list": f"{items} | Memory" if self.options.reads_address else f"{items}{single} | None",
            "kernel_parameters": "KernelParameters",
        }.get(self.shape, self.value.accepts)


def _item(ctype: CType, values: Values) -> Value | None:
    value = values.find(ctype)
    if not values.style.has_records:
        return value
    if isinstance(values.model.resolve(ctype), Pointer) and not (value and value.kind == "handle"):
        return ADDRESS
    # NumPy reads an enum as a signed integer, as C does.
    if value and value.kind == "enum":
        is_wide = any(abs(number) >> 32 for _, number in values.enumerators(value))
        return values.find(Primitive("long long" if is_wide else "int"))
    return values.find(_BYTE) if value and value.kind == "boolean" else value


def _array_shape(element: CType, values: Values) -> str:
    if element == _CHAR:
        return "text" if values.style.has_text_arrays else "bytes"
    return "bytes" if element in (_BYTE, Primitive("uint8_t")) and not values.style.has_records else "array"


def _classify(variable: Variable, options: MemberOptions, values: Values) -> tuple[str, Value | None, int]:
    value = values.find(variable.type)
    ctype = variable.type if value and value != ADDRESS else values.model.resolve(variable.type)
    if isinstance(ctype, Array):
        element, capacity = ctype.element, ctype.length
        while isinstance(element, Array):
            capacity *= element.length
            element = element.element
        return options.shape or _array_shape(without_const(element), values), _item(element, values), capacity
    if not isinstance(ctype, Pointer) or (value and value.kind == "handle"):
        return "value", None if options.shape else _item(ctype, values), 0
    target = without_const(ctype.target)
    shape = options.shape or ("list" if options.length and values.style.has_list_views else "")
    if shape == "list" and options.length:
        return "list", _item(_BYTE if target in (VOID, _CHAR) else target, values), 0
    if shape in ("buffer", "kernel_parameters") or value == ADDRESS:
        return shape or "buffer", ADDRESS, 0
    # Nothing says who owns the text, so only a record reads it.
    return "string", ADDRESS if target == _CHAR and values.style.has_records and not shape else None, 0


def _for_face(options: MemberOptions, shape: str, values: Values) -> MemberOptions:
    if values.style.has_list_views and options.length and shape in ("list", "array"):
        return replace(options, optional=True, sets_count=not options.reads_address)
    return replace(options, reads_address=True) if values.style.takes_addresses and shape == "list" else options


def classify_members(record: Record, values: Values) -> list[Member]:
    owner = values.by_name[record.name]
    members = []
    for variable in values.model.flat_members(record):
        where = f"{record.name}.{variable.name}"
        options = construct(MemberOptions, merged_options(values.overrides(owner.name), variable.name, where), where)
        shape, value, capacity = _classify(variable, options, values)
        if value is None or shape not in _SHAPES:
            raise GeneratorError(f"{where}: no rule covers `{plain(variable.type)}`; give it a [[type]] override")
        name, options = values.names.member(variable.name), _for_face(options, shape, values)
        holds_array_class = value.kind == "record" and values.is_array(value)
        members.append(
            Member(
                variable, name, shape, values.use(value), capacity, options, owner.kind == "record", holds_array_class
            )
        )
    return members
