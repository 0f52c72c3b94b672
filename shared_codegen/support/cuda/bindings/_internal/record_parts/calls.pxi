# The records that the bindings make for a call.


cdef object new_records(Type* row, size_t count):
    block = new_block(row, count)
    return view_structs(row.cls, row, block, <char*>box_data(block), count)


cdef object new_request(Type* row, size_t room):
    """A struct for the library to fill, with its version set. One that ends in a blob gets `room` bytes in all."""
    block = new_block(row, size_max(size_ceil_div(room, row.size), 1))
    stamp_version(row, box_data(block))
    return view_structs(row.cls, row, block, <char*>box_data(block), 1)


cdef const Member* member_of(RecordBase record, const char* name) except NULL:
    for index in range(record.row.count):
        if not strcmp(record.row.members[index].name, name):
            return &record.row.members[index]
    raise AttributeError(name.decode())


cdef int set_field(record, bytes field, value, const char* name) except -1:
    """Stores an argument in a request. Bytes that are fewer than their array holds are padded with zeros."""
    cdef const Member* member = member_of(record, field)
    if member.shape == SHAPE_ARRAY and not member.counter and isinstance(value, (bytes, bytearray)):
        value = value.ljust(member.length, b"\0")
    return write_member(record, member, value, name)


cdef int make_room(record, bytes field, size_t count) except -1:
    cdef const Member* member = member_of(record, field)
    return store_member(record, member, new_block(member.type, count), member.name)


cdef size_t count_in(record, bytes field) except? 0:
    return member_of(record, field).needed(box_data(record))


cdef size_t count_items(value, const char* name) except? 0:
    if isinstance(value, Aggregate):
        return (<Aggregate>value).count
    if value is None:
        return 0
    if not hasattr(value, "__len__"):
        raise TypeError(f"{name.decode()}: expected a list, got {type(value).__name__}")
    return len(value)


cdef int require_count(value, size_t count, const char* name, const char* other) except -1:
    if count_items(value, name) != count:
        raise ValueError(
            f"{name.decode()}: holds {count_items(value, name)} items, but the call needs {count}, "
            f"as many as in {other.decode()}"
        )
    return 0
