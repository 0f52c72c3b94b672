# Copied from shared_codegen/support/cuda/bindings/_internal/record_parts/fields.pxi. Do not edit: run `nox -s regen`.
# Reads and sets one member of a struct.

cdef extern from "_internal/marshal/marshal.h":
    uint64_t convert_integer(value, int64_t minimum, uint64_t maximum, const char* name) except? <uint64_t>-1


# Every platform is little-endian, so a narrow integer is the start of a wide one.
cdef inline uint64_t read_unsigned(const char* source, size_t size) noexcept:
    cdef uint64_t bits = 0
    memcpy(&bits, source, size)
    return bits


cdef object read_number(const FieldRow* row, const char* source):
    cdef uint64_t bits = read_unsigned(source, row.item_size)
    cdef int spare = 64 - 8 * row.item_size
    cdef float narrow
    cdef double wide
    if row.category == b"i":
        return <int64_t>(bits << spare) >> spare
    if row.category != b"f":
        return bits
    if row.item_size == sizeof(float):
        memcpy(&narrow, source, sizeof(float))
        return narrow
    memcpy(&wide, source, sizeof(double))
    return wide


cdef int write_integer(char* target, size_t size, bint is_signed, value, const char* name) except -1:
    cdef uint64_t maximum = (<uint64_t>-1) >> (64 - 8 * size + is_signed)
    cdef uint64_t bits = convert_integer(value, -<int64_t>maximum - 1 if is_signed else 0, maximum, name)
    memcpy(target, &bits, size)
    return 0


cdef int write_number(const FieldRow* row, char* target, value, const char* name) except -1:
    cdef float narrow
    cdef double wide
    if row.category != b"f":
        write_integer(target, row.item_size, row.category == b"i", value, name)
    elif row.item_size == sizeof(float):
        narrow = to_float(value, name)
        memcpy(target, &narrow, sizeof(float))
    else:
        wide = to_double(value, name)
        memcpy(target, &wide, sizeof(double))
    return 0


cdef bytes encoded(value, const char* name):
    if not isinstance(value, (str, bytes, bytearray)):
        raise TypeError(f"{name.decode()}: expected str or bytes, got {type(value).__name__}")
    return value.encode() if isinstance(value, str) else bytes(value)


@cython.final
@cython.internal
cdef class Field:
    cdef const FieldRow* row
    cdef RecordRow* owner

    def __get__(self, instance, cls):
        if instance is None:
            return self
        cdef RecordBase record = self.checked(instance, False)
        if self.is_column(record):
            return record.as_numpy()[self.row.name.decode()]
        return self.read(record)

    def __set__(self, instance, value):
        cdef RecordBase record = self.checked(instance, True)
        if self.is_column(record) or (record.layout.row.is_array and hasattr(value, "__array_interface__")):
            if isinstance(value, RecordBase):
                value = (<RecordBase>value).as_numpy()
            record.as_numpy()[self.row.name.decode()] = value
        else:
            self.write(record, value, self.row.name)

    cdef RecordBase checked(self, instance, bint writes):
        if isinstance(instance, RecordBase):
            (<RecordBase>instance).check_usable(writes)
        return as_record(layout_of(self.owner), instance, self.row.name)

    cdef bint is_column(self, RecordBase record) noexcept:
        """Whether this member of an array of structs goes through NumPy."""
        if not self.owner.is_array:
            return False
        is_scalar = self.row.shape == FIELD_ADDRESS or (self.row.shape == FIELD_VALUE and self.row.record == NULL)
        return record.count != 1 or not (is_scalar or self.row.count_size)

    cdef bint is_pointer(self) noexcept:
        return self.row.shape >= FIELD_LIST

    cdef bint needs_checking(self) except -1:
        if self.row.count_size or self.is_pointer():
            return True
        return self.row.record != NULL and len(layout_of(self.row.record).to_check) > 0

    cdef object numpy_format(self):
        if self.is_pointer():
            return "p"
        if self.row.record != NULL:
            item = layout_of(self.row.record).dtype()
        else:
            item = struct_code(self.row.category, self.row.item_size)
        return item if self.row.shape == FIELD_VALUE else (item, (self.row.length,))

    cdef size_t stated_count(self, const char* start) noexcept:
        if not self.row.count_size:
            return self.row.length
        return read_unsigned(start + self.row.count_offset, self.row.count_size)

    cdef char* pointer(self, const char* start) noexcept:
        return <char*><size_t>read_unsigned(start + self.row.offset, sizeof(void*))

    cdef object target(self, Storage storage, const char* start):
        """The Span or record that this pointer was set to, unless C code or NumPy has changed it since."""
        kept = storage.kept.get(<size_t>start + self.row.offset)
        return kept if kept is not None and as_span(kept).data == self.pointer(start) else None

    cdef object read(self, RecordBase record):
        cdef char* place = record.data + self.row.offset
        cdef size_t count = self.stated_count(record.data)
        if self.row.shape == FIELD_VALUE:
            if self.row.record == NULL:
                return read_number(self.row, place)
            return view_of(layout_of(self.row.record), record.storage, place, 1)
        if self.row.shape == FIELD_TEXT:
            return text_in(place, self.row.length)
        if self.row.shape == FIELD_ARRAY:
            return self.items(record.storage, place, min(count, <size_t>self.row.length))
        if self.row.shape == FIELD_ADDRESS:
            return <size_t>self.pointer(record.data)
        # `kept` keeps the target alive while it is read, whatever another thread sets.
        with cython.critical_section(record.storage):
            place, kept = self.pointer(record.data), self.target(record.storage, record.data)
        if self.row.shape == FIELD_STRING:
            return from_text(place)
        if place == NULL:
            return b"" if self.row.category == b"y" else []
        if kept is None:
            return self.items(record.storage, place, count)
        cdef Span span = as_span(kept)
        return self.items(span.storage, place, min(count, span.size // self.row.item_size))

    cdef object items(self, Storage storage, char* first, size_t count):
        cdef size_t size = self.row.item_size
        if self.row.record != NULL:
            layout = layout_of(self.row.record)
            if layout.row.is_array:
                return view_of(layout, storage, first, count)
            return structs_at(layout, storage, first, count, self.row.shape == FIELD_ARRAY)
        if self.row.category == b"y":
            return first[:count]
        span = span_of(storage, first, count * size)
        if self.row.category == b"p":
            return numbers_in(span, self.row.category, size)
        import numpy

        return numpy.frombuffer(span, struct_code(self.row.category, size))

    cdef int write(self, RecordBase record, value, const char* name) except -1:
        cdef char* place = record.data + self.row.offset
        cdef bytes text
        if self.row.shape == FIELD_VALUE:
            return self.write_item(record.storage, place, value, name)
        if self.row.shape == FIELD_ARRAY:
            return self.write_array(record, self.to_items(value, name), name)
        if self.row.shape == FIELD_TEXT:
            text = encoded(value, name)
            if len(text) >= self.row.length:
                raise ValueError(f"{name.decode()}: takes at most {self.row.length - 1} bytes, not {len(text)}")
            memset(place, 0, self.row.length)
            memcpy(place, <char*>text, len(text))
        elif self.row.shape == FIELD_STRING:
            self.point_at(record, borrow_span(encoded(value, name), name))
        elif self.row.shape == FIELD_LIST:
            self.write_list(record, self.to_items(value, name), name)
        elif isinstance(value, RecordBase):
            self.point_at(record, value)
        elif is_address(value):
            write_integer(place, sizeof(void*), False, <size_t>to_address(value, name), name)
        else:
            self.point_at(record, borrow_span(value, name))
        return 0

    cdef int write_item(self, Storage storage, char* target, value, const char* name) except -1:
        if self.row.record == NULL:
            return write_number(self.row, target, value, name)
        return copy_record(storage, target, layout_of(self.row.record), value, name)

    cdef object to_items(self, value, const char* name):
        """The caller's own structs, or else a Span that holds a copy of the items."""
        if self.row.record != NULL and isinstance(value, RecordBase):
            return as_record(layout_of(self.row.record), value, name)
        if isinstance(value, str) or not (hasattr(value, "__iter__") or hasattr(value, "__getitem__")):
            raise TypeError(f"{name.decode()}: expected a sequence, got {type(value).__name__}")
        items = tuple(value)
        cdef Span span = new_span(len(items), self.row.item_size)
        cdef size_t index
        for index in range(<size_t>len(items)):
            self.write_item(span.storage, span.data + index * self.row.item_size, items[index], name)
        return span

    cdef int write_array(self, RecordBase record, items, const char* name) except -1:
        cdef Span span = as_span(items)
        cdef size_t count = span.size // self.row.item_size, size = self.row.item_size, index
        if count > self.row.length or (count < self.row.length and not self.row.count_size):
            bound = "at most " if self.row.count_size else ""
            raise ValueError(f"{name.decode()}: takes {bound}{self.row.length} items, not {count}")
        cdef char* place = record.data + self.row.offset
        if span.storage.kept:
            for index in range(count):
                item = view_of(layout_of(self.row.record), span.storage, span.data + index * size, 1)
                self.write_item(record.storage, place + index * size, item, name)
        else:
            memmove(place, span.data, span.size)
        return self.write_count(record, count, name)

    cdef int write_list(self, RecordBase record, items, const char* name) except -1:
        cdef size_t count = as_span(items).size // self.row.item_size
        self.write_count(record, count, name)
        return self.point_at(record, items if count else None)

    cdef int write_count(self, RecordBase record, size_t count, const char* name) except -1:
        if self.row.count_size:
            write_integer(record.data + self.row.count_offset, self.row.count_size, False, count, name)
        return 0

    cdef int point_at(self, RecordBase record, target) except -1:
        cdef char* place = record.data + self.row.offset
        cdef size_t address = 0 if target is None else <size_t>as_span(target).data
        with cython.critical_section(record.storage):
            memcpy(place, &address, sizeof(address))
            record.storage.kept[<size_t>place] = target
        return 0


cdef Span as_span(kept):
    return kept if isinstance(kept, Span) else (<RecordBase>kept).span()
