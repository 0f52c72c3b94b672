/* Copied from shared_codegen/support/cuda/bindings/_internal/marshal/sizes.h. Do not edit: run `nox -s regen`. */
/* Arithmetic for the size expressions of the override files.
 * It saturates, so that a size which overflows is larger than any buffer. */
#pragma once

static inline size_t size_add(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }
static inline size_t size_subtract(size_t a, size_t b) { return a > b ? a - b : 0; }
static inline size_t size_multiply(size_t a, size_t b) { return b && a > SIZE_MAX / b ? SIZE_MAX : a * b; }
static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t size_ceil_div(size_t a, size_t b) { return b ? a / b + (a % b != 0) : 0; }
static inline size_t size_when(int condition, size_t size) { return condition ? size : 0; }

/* The bytes from the start of pitched memory to the end of its last row. */
static inline size_t size_rows(size_t pitch, size_t width, size_t height) {
    return width && height ? size_add(size_multiply(pitch, height - 1), width) : 0;
}
