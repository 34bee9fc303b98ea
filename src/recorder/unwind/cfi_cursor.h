/* A bounds-checked cursor over call frame information. Failure is sticky and yields zeros, so
 * decode a whole record and then test `failed` once. */
#ifndef RECORDER_UNWIND_CFI_CURSOR_H
#define RECORDER_UNWIND_CFI_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cfi_cursor {
    uintptr_t at, end;
    bool failed;
};

/* Splits off the next `size` bytes. */
static inline struct cfi_cursor cfi_take(struct cfi_cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->end - cursor->at) {
        cursor->failed = true;
        return (struct cfi_cursor){.failed = true};
    }
    cursor->at += size;
    return (struct cfi_cursor){.at = cursor->at - size, .end = cursor->at};
}

static inline bool cfi_has_more(const struct cfi_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

/* Both supported CPUs are little-endian. */
static inline uint64_t cfi_unsigned(struct cfi_cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    struct cfi_cursor bytes = cfi_take(cursor, size);
    if (!bytes.failed)
        memcpy(&value, (const void *)bytes.at, size);
    return value;
}

static inline uint64_t cfi_extend_sign(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

/* Signed numbers come as two's complement, so that arithmetic on them wraps. */
static inline uint64_t cfi_signed(struct cfi_cursor *cursor, unsigned size)
{
    return cfi_extend_sign(cfi_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cfi_leb128(struct cfi_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned bits = 0; bits < 64; bits += 7) {
        uint64_t byte = cfi_unsigned(cursor, 1);
        value |= (byte & 0x7f) << bits;
        if (byte < 0x80)
            return is_signed && bits + 7 < 64 ? cfi_extend_sign(value, bits + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t cfi_uleb(struct cfi_cursor *cursor)
{
    return cfi_leb128(cursor, false);
}

static inline uint64_t cfi_sleb(struct cfi_cursor *cursor)
{
    return cfi_leb128(cursor, true);
}

#endif
