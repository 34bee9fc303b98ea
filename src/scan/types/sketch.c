#include "scan/types/sketch.h"

#include "base/reader.h"
#include "scan/graph/large_array.h"

enum {
    WORD = sizeof(uint64_t),
    WIDEST_GAP = 1 << 30,
    /* The words that are kept: around an address, and at the ends of a block. */
    BEFORE = 3,
    AFTER = 4,
    AT_ENDS = 2,
    LONGEST_VACANCY = 8,
    KIND_BITS = 3,
    NUMBER_BITS = 41,
    HALF_BITS = 24,
};

/* A sketch is a series of varints, each with one of these in its low bits. */
enum token {
    TOKEN_LATER_BLOCK, /* So many blocks on. Zero ends the sketch. */
    TOKEN_BLOCK,
    TOKEN_PLACE,  /* Of the next word. */
    TOKEN_NUMBER, /* Rotated, since Rust's tags may have the top bit set. */
    TOKEN_HALF,
    TOKEN_BYTE, /* With the vacancies above it. */
    TOKEN_NEAR, /* An address, less the block's. */
    TOKEN_FAR,  /* Less the lowest that is mapped, which is usually the executable's. */
};

#define HIGH_BITS UINT64_C(0x8080808080808080)

void sketch_filter_init(struct sketch_filter *filter, const struct address_space *space)
{
    *filter = (struct sketch_filter){0};
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        if (area->end >> 57)
            break;
        if (!filter->count || (area->start - filter->spans[filter->count - 1].end > WIDEST_GAP &&
                               filter->count < SKETCH_MOST_SPANS))
            filter->spans[filter->count++].start = area->start;
        filter->spans[filter->count - 1].end = area->end;
    }
}

static inline bool is_address(const struct sketch_filter *filter, struct span all, uint64_t value)
{
    if (G_LIKELY(value - all.start >= all.end - all.start))
        return false;
    const struct span *span = filter->spans;
    while (value >= span->end)
        span++;
    return value >= span->start;
}

/* hashbrown marks a vacant bucket by 0xff or 0x80, and a full one by a byte below that. */
static inline uint8_t vacancies_of(uint64_t value)
{
    uint64_t high = value & HIGH_BITS, low = high >> 7;
    if (!high || (value & low * 0xff) != ((value & low) * 0x7f | high))
        return 0;
    return (uint8_t)(low * UINT64_C(0x0102040810204080) >> 56);
}

static inline void put(GString *out, enum token kind, uint64_t payload)
{
    size_t size = out->len;
    if (G_UNLIKELY(size + VARINT_MAX_BYTES >= out->allocated_len))
        g_string_set_size(out, size + VARINT_MAX_BYTES);
    char *bytes = out->str;
    uint64_t rest = payload << KIND_BITS | kind;
    for (; rest > 0x7f; rest >>= 7)
        bytes[size++] = (char)(rest | 0x80);
    bytes[size] = (char)rest;
    out->len = size + 1;
}

static inline void put_place(struct sketch_writer *writer, uint64_t index)
{
    if (index != writer->next)
        put(writer->out, TOKEN_PLACE, index);
    writer->next = index + 1;
}

static inline void put_address(struct sketch_writer *writer, uint64_t start, uint64_t value)
{
    uint64_t near = value < start ? (start - value) * 2 - 1 : (value - start) * 2;
    uint64_t far = value - writer->filter->spans[0].start;
    put(writer->out, near < far ? TOKEN_NEAR : TOKEN_FAR, MIN(near, far));
}

static inline void put_other(GString *out, uint64_t value)
{
    uint64_t rotated = value << 1 | value >> 63;
    uint64_t vacancies = vacancies_of(value);
    bool has_small_half = !((uint32_t)value >> HALF_BITS);
    if (!(rotated >> NUMBER_BITS) || (has_small_half && !(value >> (32 + HALF_BITS))))
        put(out, TOKEN_NUMBER, rotated);
    else if (has_small_half && !vacancies)
        put(out, TOKEN_HALF, (uint32_t)value);
    else
        put(out, TOKEN_BYTE, vacancies << 8 | (uint8_t)value);
}

static void begin_block(struct sketch_writer *writer, uint32_t block)
{
    if (writer->has_begun && writer->block == block)
        return;
    put(writer->out, writer->has_begun ? TOKEN_LATER_BLOCK : TOKEN_BLOCK,
        writer->has_begun ? block - writer->block : block);
    *writer = (struct sketch_writer){writer->filter, writer->out, block, .has_begun = true};
}

void sketch_write(struct sketch_writer *writer, uint32_t block, uint64_t start, uint64_t first,
                  const uint64_t *words, size_t count, bool is_part)
{
    const struct sketch_filter *filter = writer->filter;
    const struct span all = {filter->spans[0].start, filter->spans[MAX(filter->count, 1) - 1].end};
    size_t plain = 0;
    while (plain < count && !is_address(filter, all, words[plain]))
        plain++;
    if (plain == count && !is_part)
        return;
    begin_block(writer, block);
    bool has_addresses = writer->has_addresses |= plain < count;
    /* A part does not know of the addresses beside it. */
    size_t kept_until = is_part ? AFTER : AT_ENDS, done = 0;
    size_t tail = count - MIN(count, is_part ? BEFORE : AT_ENDS);
    for (size_t i = 0; i < count; i++) {
        if (is_address(filter, all, words[i])) {
            for (done = MAX(done + BEFORE, i) - BEFORE; done < i; done++) {
                put_place(writer, first + done);
                put_other(writer->out, words[done]);
            }
            put_place(writer, first + i);
            put_address(writer, start, words[i]);
            kept_until = i + 1 + AFTER;
        } else if (is_part && !has_addresses && vacancies_of(words[i]) % UINT8_MAX) {
            /* A large table's addresses are in other parts. Mere filling has no such word. */
            put_place(writer, first + i);
            put_other(writer->out, words[i]);
            kept_until = i + 1 + LONGEST_VACANCY;
        } else if (i < kept_until || i >= tail || (has_addresses && vacancies_of(words[i]))) {
            put_place(writer, first + i);
            put_other(writer->out, words[i]);
        } else {
            continue;
        }
        done = i + 1;
    }
}

static inline uint64_t take(const uint8_t **at, enum token *kind)
{
    uint64_t byte = *(*at)++, value = byte & 0x7f;
    for (unsigned shift = 7; byte >= 0x80; shift += 7) {
        byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
    }
    *kind = value % (1 << KIND_BITS);
    return value >> KIND_BITS;
}

void sketch_init(struct sketch *sketch, GString *bytes, const struct sketch_filter *filter,
                 uint32_t block_count)
{
    *sketch = (struct sketch){bytes, LARGE_NEW(uint32_t, (size_t)block_count + 1),
                              filter->spans[0].start};
    put(bytes, TOKEN_LATER_BLOCK, 0);
    const uint8_t *first = (const uint8_t *)bytes->str, *at = first;
    for (uint64_t block = 0;;) {
        enum token kind;
        uint64_t payload = take(&at, &kind);
        if (kind > TOKEN_BLOCK)
            continue;
        if (kind == TOKEN_LATER_BLOCK && !payload)
            return;
        block = kind == TOKEN_BLOCK ? payload : block + payload;
        if (!sketch->places[block])
            sketch->places[block] = (uint32_t)(at - first);
    }
}

void sketch_deinit(struct sketch *sketch)
{
    if (sketch->bytes)
        g_string_free(sketch->bytes, TRUE);
    g_free(sketch->places);
    *sketch = (struct sketch){0};
}

/* Member by member, since gcc would build a whole struct on the stack and stall on copying it. */
static inline void decode(const struct sketch_cursor *cursor, enum token kind, uint64_t payload,
                          struct sketch_word *word)
{
    word->known = kind == TOKEN_HALF ? WORD / 2 : kind == TOKEN_BYTE ? 1 : WORD;
    word->is_address = kind >= TOKEN_NEAR;
    word->vacancies = 0;
    if (kind == TOKEN_NUMBER) {
        word->value = payload >> 1 | payload << 63;
        word->vacancies = vacancies_of(word->value);
    } else if (kind == TOKEN_NEAR) {
        word->value = cursor->start + (payload / 2 ^ -(payload % 2));
    } else if (kind == TOKEN_BYTE) {
        word->value = (uint8_t)payload;
        word->vacancies = (uint8_t)(payload >> 8);
    } else {
        word->value = payload + (kind == TOKEN_FAR ? cursor->base : 0);
    }
}

size_t sketch_read(struct sketch_cursor *cursor, struct sketch_word *words, size_t most)
{
    const uint8_t *at = cursor->at;
    uint64_t next = cursor->next;
    size_t count = 0;
    while (at && count < most) {
        enum token kind;
        uint64_t payload = take(&at, &kind);
        if (kind > TOKEN_PLACE) {
            words[count].offset = next++ * WORD;
            decode(cursor, kind, payload, &words[count++]);
            continue;
        }
        next = kind == TOKEN_PLACE ? payload : 0;
        if (kind == TOKEN_LATER_BLOCK || (kind == TOKEN_BLOCK && payload != cursor->block))
            at = NULL;
    }
    cursor->at = at;
    cursor->next = next;
    return count;
}
