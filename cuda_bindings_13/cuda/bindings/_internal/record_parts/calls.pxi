# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/calls.pxi. Do not edit: run `nox -s regen`.
# Records as the arguments and results of calls.


cdef int refuse_short(size_t length, size_t needed, str unit, str name) except -1:
    if length < needed:
        raise ValueError(f"{name}: holds {length} {unit}, but the call needs {needed}")
    return 0


cdef int check_counts(Layout layout, Storage storage, char* first, size_t count, str name, int depth=0) except -1:
    """Refuse structs in which a count is larger than the array or list that it describes."""
    cdef Field field
    cdef size_t index, room
    cdef char* item
    cdef Span span
    # Structs can be made to point at each other in a ring, but no library follows pointers this far.
    if depth > 8:
        return 0
    for field in layout.to_check:
        path = f"{name}.{field.row.name.decode()}"
        for index in range(count):
            item = first + index * layout.row.size
            if not field.is_pointer():
                room = max(field.row.length, 1)
                refuse_short(room, field.stated_count(item), "items", path)
                if field.row.record != NULL:
                    check_counts(layout_of(field.row.record), storage, item + field.row.offset, room, path, depth)
                continue
            kept = field.target(storage, item)
            if kept is None:  # Null, or a raw address, which is the caller's promise.
                continue
            span = as_span(kept)
            refuse_short(span.size // field.row.item_size, field.stated_count(item), "items", path)
            if isinstance(kept, RecordBase):
                target = <RecordBase>kept
                check_counts(target.layout, span.storage, span.data, target.count, path, depth + 1)
    return 0


cdef object new_records(RecordRow* row, size_t count):
    cdef Storage storage = allocate_storage(count, row.size)
    return view_of(layout_of(row), storage, <char*>storage.allocation, count)


cdef object new_request(RecordRow* row, size_t room):
    """A struct for the library to fill, with its version set. One that ends in a blob gets `room` bytes in all."""
    cdef Storage storage = allocate_storage(1, max(room, <size_t>row.size))
    record = view_of(layout_of(row), storage, <char*>storage.allocation, 1)
    stamp_version(record)
    return record


cdef object to_request(RecordRow* row, value, const char* name):
    """The struct in which the caller has put a question, or a new one for None."""
    if value is None:
        return new_request(row, 0)
    record = to_records(row, as_record(layout_of(row), value, name), 1, True, name)
    stamp_version(record)
    return record


cdef object to_records(RecordRow* row, value, size_t count, bint writes, const char* name):
    """At least `count` structs: our own, a buffer, or an address. The result keeps the memory in place."""
    cdef Layout layout = layout_of(row)
    cdef RecordBase records
    cdef size_t index
    cdef Span span
    if isinstance(value, RecordBase):
        records = as_record(layout, value, name)
        span = records.span()
        refuse_short(records.count, count, "items", name.decode())
    elif isinstance(value, (list, tuple)) and not writes:
        refuse_short(len(value), count, "items", name.decode())
        records = new_records(row, count)
        span = records.span()
        for index in range(count):
            copy_record(span.storage, span.data + index * row.size, layout, value[index], name)
    elif is_address(value):
        return view_of(layout, borrow_storage(None, False), <char*>to_address(value, name), 1)
    else:
        span = borrow_span(value, name)
        refuse_short(span.size, size_multiply(count, row.size), "bytes", name.decode())
        records = view_of(layout, span.storage, span.data, count)
    if writes and span.storage.readonly:
        raise ValueError(f"{name.decode()}: the call writes to it, but this {type(value).__name__} is read-only")
    if layout.to_check:
        check_counts(layout, span.storage, span.data, count, name.decode())
    return records


cdef size_t count_records(RecordRow* row, value, const char* name) except? 0:
    return len(value) if isinstance(value, (list, tuple)) else as_record(layout_of(row), value, name).count


cdef void* data_of(records) noexcept:
    return (<RecordBase>records).data if (<RecordBase>records).count else NULL


cdef int stamp_version(records) except -1:
    cdef RecordBase record = records
    if record.layout.row.version and record.data != NULL:
        memcpy(record.data, &record.layout.row.version, sizeof(uint32_t))
    return 0


cdef inline Field field_of(record, str name):
    return (<RecordBase>record).layout.fields[name]


cdef int set_field(record, str field, value, const char* name) except -1:
    """Stores an argument in a request. Bytes that are fewer than their array holds are padded with zeros."""
    cdef Field found = field_of(record, field)
    if found.row.shape == FIELD_ARRAY and not found.row.count_size and isinstance(value, (bytes, bytearray)):
        value = value.ljust(found.row.length, b"\0")
    return found.write(record, value, name)


cdef int make_room(record, str field, size_t count) except -1:
    cdef Field found = field_of(record, field)
    return found.write_list(record, new_span(count, found.row.item_size), found.row.name)


cdef size_t count_in(record, str field) except? 0:
    return field_of(record, field).stated_count((<RecordBase>record).data)


cdef object first_items(items, size_t count):
    return items if count >= <size_t>len(items) else items[:count]
