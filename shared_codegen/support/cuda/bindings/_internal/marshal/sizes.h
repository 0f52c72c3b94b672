/* Arithmetic for the size expressions of the override files.
 * It saturates, so that a size which overflows is larger than any buffer. */
#pragma once

static inline size_t size_add(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }
static inline size_t size_subtract(size_t a, size_t b) { return a > b ? a - b : 0; }
static inline size_t size_multiply(size_t a, size_t b) { return b && a > SIZE_MAX / b ? SIZE_MAX : a * b; }
static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t size_ceil_div(size_t a, size_t b) { return b ? a / b + (a % b != 0) : 0; }

/* A macro, as `size` may follow a member of a union that is valid only under the condition. */
#define size_when(condition, size) ((condition) ? (size_t)(size) : 0)

/* The bytes and the rows that a width and a height stand for, in a copy with a CUDA array or null on its other side.
 * A library that uses these defines them in its hand-written code. */
#define size_row_bytes(array, width) row_bytes((size_t)(array), width)
#define size_row_count(array, height) row_count((size_t)(array), height)

/* The bytes from the start of pitched memory to the end of its last row. */
static inline size_t size_rows(size_t pitch, size_t width, size_t height) {
    return width && height ? size_add(size_multiply(pitch, height - 1), width) : 0;
}
