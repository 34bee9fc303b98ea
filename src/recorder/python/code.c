#include "recorder/python/code.h"

#include "recorder/python/interpreter.h"
#include "recorder/python/line_table.h"
#include "recorder/support/memory.h"

#include <limits.h>

enum { KNOWN_CODES = 1024, STRING_IS_COMPACT = 1 << 5, STRING_IS_ASCII = 1 << 6 };
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_EVALUATOR = 3, REFERENCE_TAGS = 3, INSTRUCTION_SIZE = 2 };

struct known_code {
    uintptr_t code;
    uint32_t incarnation, name, file;
    struct line_cursor cursor;
};

/* The lock guards it, as it does the rest. */
static char buffer[PATH_MAX];

HOT struct python_place python_place_of(uintptr_t frame)
{
    const struct python_layout *layout = &interpreter.layout;
    uintptr_t code = python_word(frame, layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
    if (layout->minor < 11) {
        int32_t index = python_int(frame, layout->frame.position);
        return (struct python_place){code, index * (layout->minor == 9 ? 1 : 2), true};
    }
    uint8_t owner = python_byte(frame, layout->frame.owner);
    if (layout->minor >= 12 && owner >= OWNED_BY_EVALUATOR)
        return (struct python_place){.is_entry = true};
    bool is_entry = layout->minor == 11 && python_byte(frame, layout->frame.is_entry);
    if (!code || python_word(code, PYTHON_OBJECT_TYPE) != interpreter.code_type)
        return (struct python_place){.is_entry = is_entry};
    int32_t offset =
        (int32_t)(python_word(frame, layout->frame.position) - code - layout->code.size);
    bool has_started = owner == OWNED_BY_GENERATOR ||
                       offset >= python_int(code, layout->code.first_traceable) * INSTRUCTION_SIZE;
    return (struct python_place){has_started ? code : 0, has_started ? offset : 0, is_entry};
}

static void add_utf8(struct text *text, uint32_t point)
{
    /* Python keeps a file name's undecodable bytes as lone surrogates. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        text_add_bytes(text, &(char){(char)point}, 1);
        return;
    }
    char bytes[4];
    size_t count = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(0xf00 >> count | point);
    text_add_bytes(text, bytes, count);
}

static struct text read_string(uintptr_t string)
{
    struct text text = text_in(buffer, sizeof buffer);
    uint8_t state = python_byte(string, PYTHON_STRING_STATE);
    size_t length = python_word(string, PYTHON_OBJECT_LENGTH);
    size_t width = state >> 2 & 7;
    if (state & STRING_IS_COMPACT && state & STRING_IS_ASCII) {
        text_add_bytes(&text, (const char *)string + interpreter.layout.string.ascii_size, length);
        return text;
    }
    uintptr_t data = string + interpreter.layout.string.compact_size;
    data = state & STRING_IS_COMPACT ? data : python_word(data, 0);
    for (size_t i = 0; data && width <= 4 && i < length && !text.cut; i++) {
        uint32_t point = 0;
        memcpy(&point, (const void *)(data + i * width), width);
        add_utf8(&text, point);
    }
    return text;
}

static uint32_t intern_name(struct python_codes *codes, struct image *image, uintptr_t string)
{
    struct text text = read_string(string);
    uint64_t key = hash_bytes(0, text.bytes, text.length) | 1;
    uint32_t id = map_get(&codes->name_ids, key);
    if (id || !image_takes_generated_frames(image))
        return id;
    struct ledger_bytes name = image_add_bytes(image, text.bytes, text.length);
    return name.size == text.length
               ? image_intern(image, &codes->name_ids, key, LEDGER_PYTHON_NAMES, &name)
               : 0;
}

static struct known_code *know(struct python_codes *codes, struct image *image, uintptr_t code)
{
    if (!codes->known && !(codes->known = memory_create(KNOWN_CODES * sizeof *codes->known))) {
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
        return NULL;
    }
    struct known_code *known = &codes->known[hash_mix(code) % KNOWN_CODES];
    uint32_t incarnation = *interpreter_incarnation(code);
    if (known->code == code && known->incarnation == incarnation)
        return known;
    uint32_t name = intern_name(codes, image, python_word(code, interpreter.layout.code.name));
    uint32_t file = intern_name(codes, image, python_word(code, interpreter.layout.code.file));
    if (!name || !file)
        return NULL;
    *known =
        (struct known_code){.code = code, .incarnation = incarnation, .name = name, .file = file};
    return known;
}

static uint32_t line_at(struct known_code *known, int32_t offset)
{
    uintptr_t bytes = python_word(known->code, interpreter.layout.code.lines);
    struct line_table table = {
        .bytes = (const uint8_t *)bytes + PYTHON_BYTES_DATA,
        .size = python_word(bytes, PYTHON_OBJECT_LENGTH),
        .first_line = python_int(known->code, interpreter.layout.code.first_line),
        .minor = interpreter.layout.minor,
    };
    int32_t line = line_table_find(&table, &known->cursor, offset);
    return line > 0 ? line : 0;
}

static uint64_t key_of(struct ledger_python_frame frame)
{
    return hash_mix(hash_mix((uint64_t)frame.name << 32 | frame.file) ^ frame.line) << 2 |
           frame.is_entry << 1 | 1;
}

uint32_t python_codes_intern(struct python_codes *codes, struct image *image,
                             struct python_place place)
{
    struct ledger_python_frame frame = {.is_entry = place.is_entry};
    struct known_code *known = place.code ? know(codes, image, place.code) : NULL;
    if (known) {
        frame.name = known->name;
        frame.file = known->file;
        frame.line = line_at(known, place.offset);
    }
    /* Any code may have been compiled just now. */
    if (place.code && !image_takes_generated_frames(image) &&
        !(known && map_get(&codes->frame_ids, key_of(frame)))) {
        image_note_cut(image);
        frame = (struct ledger_python_frame){0};
    } else if (place.code && !known) {
        return 0;
    }
    return image_intern(image, &codes->frame_ids, key_of(frame), LEDGER_PYTHON_FRAMES, &frame);
}

void python_codes_deinit(struct python_codes *codes)
{
    memory_destroy(codes->known, KNOWN_CODES * sizeof *codes->known);
    map_deinit(&codes->name_ids);
    map_deinit(&codes->frame_ids);
}
