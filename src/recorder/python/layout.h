/* Where each version of CPython keeps what the recorder reads. Offsets are in bytes. */
#ifndef RECORDER_PYTHON_LAYOUT_H
#define RECORDER_PYTHON_LAYOUT_H

#include "recorder/support/compiler.h"

#include <stdint.h>
#include <string.h>

/* The same in all known versions. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_TYPE_BASIC_SIZE = 32,
    PYTHON_STRING_STATE = 32,
};

struct python_layout {
    uint8_t minor;
    struct {
        uint8_t frame;
        int8_t then; /* Unless negative, `frame` points to a struct that has the frame here. */
    } thread;
    struct {
        uint8_t previous, code;
        uint8_t position; /* From 3.11 the address of an instruction; before, an index. */
        uint8_t is_entry, owner;
    } frame;
    struct {
        uint8_t first_line, file, name, lines, first_traceable;
        uint8_t size; /* From 3.11, its instructions follow. */
    } code;
    struct {
        uint8_t ascii_size, compact_size;
    } string;
};

/* NULL for an unknown version. */
const struct python_layout *python_layout_of(unsigned major, unsigned minor);

static ALWAYS_INLINE uintptr_t python_word(uintptr_t object, size_t offset)
{
    uintptr_t word;
    memcpy(&word, (const void *)(object + offset), sizeof word);
    return word;
}

static ALWAYS_INLINE int32_t python_int(uintptr_t object, size_t offset)
{
    int32_t value;
    memcpy(&value, (const void *)(object + offset), sizeof value);
    return value;
}

static ALWAYS_INLINE uint8_t python_byte(uintptr_t object, size_t offset)
{
    return *(const uint8_t *)(object + offset);
}

#endif
