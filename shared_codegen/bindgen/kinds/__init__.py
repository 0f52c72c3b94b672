"""The kinds of parameter, and the rules that pick one where no override does."""

from bindgen.kinds.arrays import BorrowedArray, Buffers, InputArray, OutputArray
from bindgen.kinds.attributes import AttributeInput, AttributeOutput, AttributeOutputs, OptionValues
from bindgen.kinds.base import Kind
from bindgen.kinds.buffers import Buffer, BytesOutput, KernelParameters, OverrunText, String
from bindgen.kinds.callbacks import Callback
from bindgen.kinds.fetched import ListOutput, Measured, Room, TextOutput
from bindgen.kinds.records import RecordInput, Request
from bindgen.kinds.values import BareAddress, ByValue, HandlePointer, InOut, Output, StructPointer, Supplied
from bindgen.model import CType, Pointer, Primitive, Signature
from bindgen.styles import Style
from bindgen.values import Values

KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (
        *(ByValue, Output, InOut, StructPointer, HandlePointer, Supplied, Callback),
        *(Buffer, OverrunText, String, BytesOutput, KernelParameters),
        *(InputArray, Buffers, OutputArray, BorrowedArray),
        *(AttributeOutput, AttributeInput, AttributeOutputs, OptionValues),
        *(BareAddress, RecordInput, Measured, Request, Room, TextOutput, ListOutput),
    )
}


def kind_by_rule(ctype: CType, values: Values) -> type[Kind] | None:
    """Memory behind `void *`, and arrays, always need an override. `Output` and `Request` need a review."""
    value = values.find(ctype)
    if value and value.kind == "string":
        return String
    if not isinstance(ctype, Pointer):
        return ByValue if value else None
    if value:
        return ByValue if value.kind == "handle" or isinstance(ctype.target, Signature) else None
    target = values.find(ctype.target)
    if target is None or ctype.target == Primitive("char"):
        return None
    if target.kind == "record" and values.has_only_records:
        return RecordInput if ctype.target.const else Request
    if ctype.target.const:
        return StructPointer if target.is_struct else None
    return Output


def kind_in_face(kind: type[Kind], style: Style) -> type[Kind]:
    """A face with records gets its lists where the library wrote them."""
    return ListOutput if kind is OutputArray and style.has_records else kind
