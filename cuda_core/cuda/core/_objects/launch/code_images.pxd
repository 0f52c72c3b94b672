# Counts a kernel's parameters in a cubin or in PTX. It is inline, so that the first launch imports nothing for it.
# Whatever is malformed or unfamiliar gives UNKNOWN.

from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy


cdef enum:
    UNKNOWN = -1
    ABSENT = -2  # The code has no such kernel.

cdef enum:
    # A cubin's notes are records of a format, a tag, and then 16 bits of value or of length.
    FORMAT_WITH_LENGTH = 4
    TAG_PARAMETER = 0x17
    TAG_TOTAL_SIZE = 0x19
    TAG_LARGE_PARAMETER = 0x45

cdef struct Span:
    const char* start
    uint64_t size


cdef inline Span part(Span whole, uint64_t offset, uint64_t size) noexcept:
    """Null unless it lies inside. Every read of a cubin goes through here."""
    if whole.start == NULL or offset > whole.size or size > whole.size - offset:
        return Span(NULL, 0)
    return Span(whole.start + offset, size)


cdef inline uint64_t number_at(Span whole, uint64_t offset, uint64_t size) noexcept:
    cdef uint64_t number = 0
    cdef Span field = part(whole, offset, size)
    if field.start != NULL:
        memcpy(&number, field.start, size)
    return number


cdef inline bint equals(Span left, Span right) noexcept:
    return left.start != NULL and left.size == right.size and memcmp(left.start, right.start, left.size) == 0


cdef inline int count_in_notes(Span notes) noexcept:
    cdef uint64_t position = 0, count = 0, ordinals = 0, end = 0, total_size = 0, tag, length, size
    cdef Span body
    while position < notes.size:
        tag, length = number_at(notes, position + 1, 1), number_at(notes, position + 2, 2)
        if tag == TAG_TOTAL_SIZE:
            total_size = length
        body = part(notes, position + 4, length if number_at(notes, position, 1) == FORMAT_WITH_LENGTH else 0)
        if body.start == NULL:
            return UNKNOWN
        if tag == TAG_PARAMETER or tag == TAG_LARGE_PARAMETER:
            size = number_at(body, 8, 4) >> 18 if tag == TAG_PARAMETER else number_at(body, 8, 2)
            count += 1
            ordinals = max(ordinals, number_at(body, 4, 2) + 1)
            end = max(end, number_at(body, 6, 2) + size)
        position += 4 + body.size
    # A later compiler may use another tag, and too low a count would let a short launch through.
    return <int>count if notes.start != NULL and count == ordinals and end == total_size else UNKNOWN


cdef inline Span section_data(Span image, Span header) noexcept:
    return part(image, number_at(header, 0x18, 8), number_at(header, 0x20, 8))


cdef inline int count_in_cubin(Span image, Span section_name) noexcept:
    """`section_name` includes its NUL."""
    cdef uint64_t step = number_at(image, 0x3A, 2), count = number_at(image, 0x3C, 2), index
    cdef Span headers = part(image, number_at(image, 0x28, 8), step * count), header
    cdef Span names = section_data(image, part(headers, step * number_at(image, 0x3E, 2), step))
    if names.size == 0:
        return UNKNOWN
    for index in range(count):
        header = part(headers, step * index, step)
        if equals(part(names, number_at(header, 0, 4), section_name.size), section_name):
            return count_in_notes(section_data(image, header))
    return ABSENT


cdef inline bint is_in_word(char letter) noexcept:
    return c'a' <= letter | 0x20 <= c'z' or c'0' <= letter <= c'9' or letter in b"_$%"


cdef inline Span next_token(const char** cursor) noexcept:
    """A word, a string or a mark, after any comments. It is empty at the NUL that ends the text."""
    cdef const char* text = cursor[0]
    while text[0]:
        if text[0] == c'/' and text[1] == c'/':
            while text[0] and text[0] != c'\n':
                text += 1
        elif text[0] == c'/' and text[1] == c'*':
            text += 2
            while text[0] and not (text[0] == c'*' and text[1] == c'/'):
                text += 1
            text += 2 if text[0] else 0
        elif 0 < text[0] <= c' ':
            text += 1
        else:
            break
    cdef const char* start = text
    text += 1 if text[0] else 0
    if start[0] == c'"':
        while text[0] and text[0] != c'"' and text[0] != c'\n':
            text += 1
        text += 1 if text[0] else 0
    elif start[0] == c'.' or is_in_word(start[0]):
        while is_in_word(text[0]):
            text += 1
    cursor[0] = text
    return Span(start, text - start)


cdef inline int count_in_ptx(const char* text, Span name) noexcept:
    cdef int count = 0
    cdef Span token = next_token(&text)
    while not (equals(token, Span(".entry", 6)) and equals(next_token(&text), name)):
        if token.size == 0:
            return ABSENT
        token = next_token(&text)
    token = next_token(&text)
    if token.start[0] != c'(':
        return 0 if token.start[0] == c'{' or token.start[0] == c'.' else UNKNOWN
    while token.size and token.start[0] != c')':
        token = next_token(&text)
        count += equals(token, Span(".param", 6))
    return count if token.size else UNKNOWN


cdef inline int count_in_image(bytes image, bytes name) except -3:
    cdef bytes section_name = b".nv.info." + name
    if image.startswith(b"\x7fELF\x02"):
        return count_in_cubin(Span(image, len(image)), Span(section_name, len(section_name) + 1))
    return count_in_ptx(image, Span(name, len(name)))
