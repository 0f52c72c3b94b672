"""Converts a Python number to a C++ scalar, rounding as the compiler does, or refuses it."""

from libc.math cimport fabs, frexp, isinf, isnan, ldexp, nearbyint, signbit
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cuda.core._base.checks cimport integer


cdef tuple range_of(uint8_t code, int bits):
    """The lowest and the highest value of an integer type."""
    span = <object>1 << bits
    if code == BOOL:
        return 0, 1
    return 0 if code == UINT else -span // 2, (span // 2 if code == INT else span) - 1


cdef object out_of_range(number):
    is_long = isinstance(number, int) and number.bit_length() > 200
    return OverflowError(f"{f'an integer of {number.bit_length()} bits' if is_long else number} is out of range")


cdef double as_double(number, int bits) except? -1:
    """A long integer is rounded to odd, so that rounding it again to a narrower type gives the nearest value."""
    cdef int excess = number.bit_length() - 53 if isinstance(number, int) and bits < 64 else 0
    if excess > 0:
        magnitude = (abs(number) >> excess | (abs(number) % (<object>1 << excess) != 0)) << excess
        number = -magnitude if number < 0 else magnitude
    try:
        return number
    except OverflowError:
        raise out_of_range(number) from None


cdef uint64_t encode_real(number, uint8_t code, int bits) except? 0:
    """Rounds to the nearest, and ties to even. e4m3 has no infinity, and uses most of its last exponent for numbers."""
    cdef double value = as_double(number, bits)
    cdef int exponent_bits = 4 if code == E4M3 else 5 if bits <= 16 and code != BFLOAT else 8
    cdef int fraction_bits = bits - 1 - exponent_bits, bias = (1 << exponent_bits - 1) - 1, exponent = 0
    cdef uint64_t encoded, sign = <uint64_t>(signbit(value) != 0) << bits - 1
    cdef uint64_t limit = 0x7F if code == E4M3 else ((<uint64_t>1 << exponent_bits) - 1) << fraction_bits
    if bits == 64:
        memcpy(&encoded, &value, 8)
        return encoded
    if code == E8M0:  # It holds only a power of two.
        if isnan(value):
            return 0xFF
        if frexp(value, &exponent) != 0.5 or not -126 <= exponent <= 128:
            raise ValueError(f"{number} is not a power of two from 2**-127 to 2**127")
        return exponent + 126
    if isnan(value):
        return sign | limit | <uint64_t>1 << fraction_bits - 1
    if isinf(value) and code != E4M3:
        return sign | limit
    if value == 0:
        return sign
    if isinf(value):
        raise out_of_range(number)
    frexp(value, &exponent)
    exponent = max(exponent - 1, 1 - bias)
    encoded = <uint64_t>(exponent + bias - 1) << fraction_bits
    encoded += <uint64_t>nearbyint(ldexp(fabs(value), fraction_bits - exponent))
    if encoded >= limit:
        raise out_of_range(number)
    return sign | encoded


cdef object whole(number):
    try:
        return integer(number, "number", -float("inf"), float("inf"))
    except TypeError as error:
        error.args = (f"{number} is not a whole number",)
        raise


cdef int write_number(number, uint8_t code, int bits, char* target) except -1:
    """`number` is an int or a float."""
    cdef uint64_t encoded
    if not is_integer(code):
        encoded = encode_real(number, code, bits)
        memcpy(target, &encoded, bits // 8)  # CUDA's hosts are all little-endian.
        return 0
    lowest, highest = range_of(code, bits)
    number = whole(number)
    if not lowest <= number <= highest:
        raise out_of_range(number)
    data = number.to_bytes(bits // 8, "little", signed=number < 0)
    memcpy(target, <const char*>data, bits // 8)
    return 0
