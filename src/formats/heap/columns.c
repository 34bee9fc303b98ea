#include "formats/heap/columns.h"

#include "base/cleanup.h"
#include "formats/heap/container.h"

#include <string.h>

/* Rows go through in batches that stay in the cache while each column takes its turn. */
enum { BATCH_ROWS = 256, RECENT_STRINGS = 64 };

/* One column of some consecutive rows. */
struct batch {
    char *field; /* In the first of them. */
    size_t stride, first_id, count;
};

static struct batch batch_of(const struct heap_table *table, size_t column, char *rows, size_t done,
                             size_t row_count)
{
    return (struct batch){rows + done * table->row_size + table->columns[column].offset,
                          table->row_size, done + 1, MIN(row_count - done, BATCH_ROWS)};
}

void heap_strings_init(struct heap_strings *strings)
{
    *strings = (struct heap_strings){g_hash_table_new(NULL, NULL), g_string_new(NULL)};
}

void heap_strings_deinit(struct heap_strings *strings)
{
    if (!strings->numbers)
        return;
    g_hash_table_unref(strings->numbers);
    g_string_free(strings->text, TRUE);
    *strings = (struct heap_strings){0};
}

static uint64_t string_number(struct heap_strings *strings, const char *text)
{
    if (!text)
        return 0;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(strings->numbers, text));
    if (!number) {
        number = g_hash_table_size(strings->numbers) + 1;
        g_hash_table_insert(strings->numbers, (void *)text, GUINT_TO_POINTER(number));
        g_string_append_len(strings->text, text, (gssize)strlen(text) + 1);
    }
    return number;
}

static uint64_t zigzag(uint64_t value)
{
    return (value << 1) ^ -(value >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}

/* Called with constants, so that each kind of column gets a loop without choices in it. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint64_t load(const char *field, size_t width)
{
    return width == sizeof(uint64_t)   ? *(const uint64_t *)field
           : width == sizeof(uint32_t) ? *(const uint32_t *)field
                                       : *(const bool *)field;
}

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; G_UNLIKELY(value >= 0x80); value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

SPECIALISED uint8_t *put_numbers(uint8_t *out, struct batch batch, size_t width,
                                 enum heap_coding coding)
{
    uint64_t previous = batch.first_id > 1 ? load(batch.field - batch.stride, width) : 0;
    for (size_t i = 0; i < batch.count; i++, batch.field += batch.stride) {
        uint64_t value = load(batch.field, width);
        out = put_varint(out, coding == HEAP_PLAIN    ? value
                              : coding == HEAP_SIGNED ? zigzag(value)
                              : coding == HEAP_DELTA  ? zigzag(value - previous)
                                                      : batch.first_id + i - value);
        previous = value;
    }
    return out;
}

SPECIALISED uint8_t *put_of_width(uint8_t *out, struct batch batch, size_t width,
                                  enum heap_coding coding)
{
    return coding == HEAP_PLAIN    ? put_numbers(out, batch, width, HEAP_PLAIN)
           : coding == HEAP_SIGNED ? put_numbers(out, batch, width, HEAP_SIGNED)
           : coding == HEAP_DELTA  ? put_numbers(out, batch, width, HEAP_DELTA)
                                   : put_numbers(out, batch, width, HEAP_BACK);
}

static uint8_t *put_strings(uint8_t *out, struct batch batch, struct heap_strings *strings)
{
    /* Rows mostly alternate among a few strings. */
    struct recent {
        const char *text;
        uint64_t number;
    } recents[RECENT_STRINGS] = {0};
    for (size_t i = 0; i < batch.count; i++, batch.field += batch.stride) {
        const char *text = *(const char *const *)batch.field;
        struct recent *recent = &recents[(uintptr_t)text % RECENT_STRINGS];
        if (recent->text != text)
            *recent = (struct recent){text, string_number(strings, text)};
        out = put_varint(out, recent->number);
    }
    return out;
}

static void encode_batch(GString *out, struct batch batch, const struct heap_column *column,
                         struct heap_strings *strings)
{
    uint8_t bytes[BATCH_ROWS * VARINT_MAX_BYTES], *end = NULL;
    if (column->coding == HEAP_STRING)
        end = put_strings(bytes, batch, strings);
    else if (column->width == sizeof(uint64_t))
        end = put_of_width(bytes, batch, sizeof(uint64_t), column->coding);
    else if (column->width == sizeof(uint32_t))
        end = put_of_width(bytes, batch, sizeof(uint32_t), column->coding);
    else
        end = put_numbers(bytes, batch, sizeof(bool), HEAP_PLAIN);
    g_string_append_len(out, (const char *)bytes, end - bytes);
}

/* A table's content: the count of rows, and then each column after its length. */
struct content {
    GString *columns[HEAP_MAX_COLUMNS];
    uint8_t numbers[HEAP_MAX_COLUMNS + 1][VARINT_MAX_BYTES];
    struct reader parts[2 * HEAP_MAX_COLUMNS + 1];
    size_t column_count, part_count;
};

static void add_number(struct content *content, size_t index, uint64_t value)
{
    uint8_t *bytes = content->numbers[index];
    content->parts[content->part_count++] =
        (struct reader){bytes, .size = put_varint(bytes, value) - bytes};
}

static void content_init(struct content *content, const struct heap_table *table, const void *rows,
                         size_t count, struct heap_strings *strings)
{
    *content = (struct content){0};
    while (table->columns[content->column_count].width)
        content->columns[content->column_count++] = g_string_sized_new(2 * count);
    for (size_t done = 0; done < count; done += BATCH_ROWS)
        for (size_t i = 0; i < content->column_count; i++)
            encode_batch(content->columns[i], batch_of(table, i, (void *)rows, done, count),
                         &table->columns[i], strings);
    add_number(content, 0, count);
    for (size_t i = 0; i < content->column_count; i++) {
        const GString *column = content->columns[i];
        add_number(content, i + 1, column->len);
        content->parts[content->part_count++] =
            (struct reader){(const uint8_t *)column->str, .size = column->len};
    }
}

static void content_deinit(struct content *content)
{
    for (size_t i = 0; i < content->column_count; i++)
        g_string_free(content->columns[i], TRUE);
}

GString *heap_columns_encode(const struct heap_table *table, const void *rows, size_t count,
                             struct heap_strings *strings)
{
    CLEANUP(content_deinit) struct content content;
    content_init(&content, table, rows, count, strings);
    GString *joined = g_string_new(NULL);
    for (const struct reader *part = content.parts; part < content.parts + content.part_count;
         part++)
        g_string_append_len(joined, (const char *)part->bytes, (gssize)part->size);
    return joined;
}

GBytes *heap_columns_pack(const struct heap_table *table, const void *rows, size_t count,
                          struct heap_strings *strings)
{
    CLEANUP(content_deinit) struct content content;
    content_init(&content, table, rows, count, strings);
    return heap_compress_parts(content.parts, content.part_count);
}

GPtrArray *heap_strings_read(struct reader *section, struct profile *profile)
{
    GPtrArray *strings = g_ptr_array_new();
    g_ptr_array_add(strings, NULL);
    while (reader_left(section))
        g_ptr_array_add(strings, (void *)profile_intern(profile, reader_string(section)));
    return strings;
}

static bool store_strings(const uint64_t *numbers, struct batch batch, const GPtrArray *strings)
{
    for (size_t i = 0; i < batch.count; i++, batch.field += batch.stride) {
        if (numbers[i] >= strings->len)
            return false;
        *(const char **)batch.field = g_ptr_array_index(strings, numbers[i]);
    }
    return true;
}

SPECIALISED bool store_numbers(const uint64_t *numbers, struct batch batch, size_t width,
                               enum heap_coding coding)
{
    uint64_t value = batch.first_id > 1 ? load(batch.field - batch.stride, width) : 0, bits = 0;
    for (size_t i = 0; i < batch.count; i++, batch.field += batch.stride) {
        value = coding == HEAP_PLAIN    ? numbers[i]
                : coding == HEAP_SIGNED ? unzigzag(numbers[i])
                : coding == HEAP_DELTA  ? value + unzigzag(numbers[i])
                                        : batch.first_id + i - numbers[i];
        bits |= value;
        if (width == sizeof(uint64_t))
            *(uint64_t *)batch.field = value;
        else if (width == sizeof(uint32_t))
            *(uint32_t *)batch.field = (uint32_t)value;
        else
            *(bool *)batch.field = value;
    }
    return width == sizeof(uint64_t) || bits <= (width == sizeof(uint32_t) ? UINT32_MAX : 1);
}

static bool decode_batch(struct reader *reader, struct batch batch,
                         const struct heap_column *column, const GPtrArray *strings)
{
    uint64_t numbers[BATCH_ROWS];
    reader_varints(reader, numbers, batch.count);
    if (column->coding == HEAP_STRING)
        return store_strings(numbers, batch, strings);
    if (column->width == sizeof(uint64_t))
        return store_numbers(numbers, batch, sizeof(uint64_t), column->coding);
    if (column->width == sizeof(uint32_t))
        return store_numbers(numbers, batch, sizeof(uint32_t), column->coding);
    return store_numbers(numbers, batch, sizeof(bool), HEAP_PLAIN);
}

bool heap_columns_decode(const struct heap_table *table, struct reader section, GArray *rows,
                         size_t most_rows, const GPtrArray *strings)
{
    struct reader columns[HEAP_MAX_COLUMNS];
    size_t row_count = reader_varint(&section), count = 0;
    for (; table->columns[count].width; count++) {
        if (table->columns[count].optional && reader_finished(&section))
            break;
        columns[count] = reader_slice(&section, reader_varint(&section));
        /* Each row is backed by a byte or more in each column. */
        if (columns[count].size < row_count)
            return false;
    }
    /* A later release may have added columns. */
    while (reader_left(&section))
        reader_take(&section, reader_varint(&section));
    if (section.failed || row_count > most_rows)
        return false;

    char *first = g_array_set_size(rows, (guint)row_count + 1)->data + table->row_size;
    for (size_t done = 0; done < row_count; done += BATCH_ROWS)
        for (size_t i = 0; i < count; i++)
            if (!decode_batch(&columns[i], batch_of(table, i, first, done, row_count),
                              &table->columns[i], strings))
                return false;
    for (size_t i = 0; i < count; i++)
        if (!reader_finished(&columns[i]))
            return false;
    return true;
}
