# What a record's members read as, and the forms that they take beyond those of any struct.


cdef bint is_column(RecordBase record, const Member* member) noexcept:
    """Whether this member of an array of structs goes through NumPy."""
    return record.row.flags & TYPE_ARRAY != 0 and (record.count != 1 or member.flags & READS_COLUMN != 0)


cdef bint is_nested(const Member* member) noexcept:
    return member.shape == SHAPE_VALUE and member.type.kind == KIND_STRUCT


cdef object read_member(RecordBase record, const Member* member):
    check_usable(record, False)
    if is_column(record, member):
        if is_nested(member) and not member.flags & READS_COLUMN:
            return tuple([get_member(item, <void*>member) for item in record])
        column = as_numpy(record)[member.name.decode()]
        if member.shape == SHAPE_ARRAY and member.counter and member.type.kind == KIND_STRUCT:
            return runs_of([read_member(item, member) for item in record], column)
        return column
    cdef char* first = record.data + member.offset
    cdef size_t count = member.length
    keeper = record
    if member.shape == SHAPE_TEXT:
        return text_in(first, count)
    if member.shape == SHAPE_STRING:
        keeper = follow_member(record, member, &first, &count)
        return from_text(first)
    if member.shape == SHAPE_LIST and not member.flags & ALLOW_ADDRESS:
        keeper = follow_member(record, member, &first, &count)
    elif member.shape != SHAPE_ARRAY:
        return get_member(record, <void*>member)
    elif member.needed != NULL:
        count = min(count, member.needed(record.data))
    if member.flags & READS_BYTES:
        return first[:count] if first != NULL else b""
    if first == NULL:
        return []
    items = items_at(keeper, member.type, first, count, member.shape == SHAPE_ARRAY)
    return items if member.type.kind == KIND_STRUCT or is_pointer(member.type) else as_ndarray(items)


cdef int write_member(RecordBase record, const Member* member, value, const char* name) except -1:
    cdef bint takes_items = member.shape == SHAPE_ARRAY or member.shape == SHAPE_LIST
    if member.shape == SHAPE_STRING:
        if not isinstance(value, (str, bytes, bytearray)):
            raise TypeError(f"{name.decode()}: expected str or bytes, got {type(value).__name__}")
        value = value.encode() if isinstance(value, str) else bytes(value)
    elif member.shape == SHAPE_BYTES and isinstance(value, (list, tuple)):
        value = bytes(value)
    elif takes_items and not member.flags & ALLOW_ADDRESS and isinstance(value, (bytes, bytearray)):
        value = tuple(value)
    return store_member(record, member, value, name)


cdef int set_member(RecordBase record, PyObject* given, const Member* member) except -1:
    if given == NULL:
        raise AttributeError(f"{member.name.decode()}: a struct member cannot be deleted")
    value = <object>given
    check_usable(record, True)
    cdef bint is_for_numpy = record.row.flags & TYPE_ARRAY != 0 and not member.flags & ALLOW_ADDRESS
    if not (is_column(record, member) or (is_for_numpy and hasattr(value, "__array_interface__"))):
        return write_member(record, member, value, member.name)
    if isinstance(value, RecordBase):
        value = as_numpy(value)
    elif isinstance(value, _Runs):
        value = value._column
    elif is_nested(member) and isinstance(value, (list, tuple)) and value and isinstance(value[0], Aggregate):
        structs = new_records(member.type, len(value))
        for index, item in enumerate(value):
            store_item(structs, index, item)
        value = as_numpy(structs)
    as_numpy(record)[member.name.decode()] = value
    return 0
