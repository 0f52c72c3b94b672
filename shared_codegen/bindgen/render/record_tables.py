"""The rows of `records.h` for a library's records. The C compiler supplies sizes and offsets."""

from bindgen.binding import indent
from bindgen.library import Library
from bindgen.model import Array, Pointer
from bindgen.records import Field
from bindgen.render.c_types import CTypes
from bindgen.render.common import initializer
from bindgen.values import Value


def _field_row(field: Field, owner: str, library: Library, c_types: CTypes) -> str:
    member = field.variable.name
    resolved = library.model.resolve(field.variable.type)
    item_size = f"SIZE_OF_MEMBER({owner}, {member}{'[0]' if isinstance(resolved, Array) else ''})"
    fields: dict[str, object] = {
        "name": f'"{field.name}"',
        "record": field.record and f"&{field.record.row}",
        "offset": f"offsetof({owner}, {member})",
        "item_size": f"sizeof({c_types.declare(field.item)})" if isinstance(resolved, Pointer) else item_size,
        "length": field.length,
        "count_offset": field.count and f"offsetof({owner}, {field.count})",
        "count_size": field.count and f"SIZE_OF_MEMBER({owner}, {field.count})",
        "shape": f"FIELD_{field.shape.upper()}",
        "category": f"'{field.category}'",
    }
    return initializer(fields) + ","


def _record_rows(value: Value, library: Library, c_types: CTypes) -> list[str]:
    c_type, values = c_types.declare(value.ctype), library.values
    rows = [_field_row(field, c_type, library, c_types) for field in library.fields(value)]
    fields: dict[str, object] = {
        "name": f'"{value.public}"',
        "doc": f'"The C struct {value.name}."',
        "dtype_name": f'"{values.dtype_name(value)}"',
        "fields": f"F_{value.name}",
        "field_count": len(rows),
        "size": f"sizeof({c_type})",
        "version": values.version(value),
        "is_array": int(values.is_array(value)),
    }
    table = [f"static const FieldRow F_{value.name}[] = {{", *indent(rows), "};"]
    return [*table, f"static RecordRow {value.row} = {initializer(fields)};", ""]


def render(library: Library) -> list[str]:
    records, c_types = list(library.values.records.values()), CTypes(library)
    if not records:
        return []
    lines = ['#include "_internal/records.h"', "", *(f"static RecordRow {value.row};" for value in records), ""]
    lines += [line for value in records for line in _record_rows(value, library, c_types)]
    return [*lines, "static RecordRow *all_records[] = {", *(f"    &{value.row}," for value in records), "};", ""]
