/* Copied from shared_codegen/support/cuda/bindings/_internal/records.h. Do not edit: run `nox -s regen`. */
/* The structs of NVML, cuFile and cuDLA as rows of data, from which `records.pyx` makes classes. */
#pragma once
#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#define SIZE_OF_MEMBER(type, member) sizeof(((type *)0)->member)

enum {
    FIELD_VALUE,   /* a number, or a struct */
    FIELD_TEXT,    /* a `char` array */
    FIELD_ARRAY,   /* any other array */
    FIELD_LIST,    /* a pointer to a counted run of items */
    FIELD_STRING,  /* a pointer to text */
    FIELD_ADDRESS, /* any other pointer */
};

typedef struct RecordRow RecordRow;

typedef struct {
    const char *name;
    RecordRow *record; /* where the items are structs */
    uint32_t offset;
    uint32_t item_size;
    uint32_t length;       /* of an array */
    uint32_t count_offset; /* the member that says how many items are in use, */
    uint8_t count_size;    /* if this is not zero */
    uint8_t shape;
    char category; /* of an item: signed `i`, unsigned `u`, real `f`, pointer `p`, raw byte `y` or record `r` */
} FieldRow;

struct RecordRow {
    const char *name;
    const char *doc;
    const char *dtype_name;
    const FieldRow *fields;
    uint32_t field_count;
    uint32_t size;
    uint32_t version; /* what the library expects in the first member, or zero */
    uint8_t is_array;
    PyObject *layout; /* set at import */
};
