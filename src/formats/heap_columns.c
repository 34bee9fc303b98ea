#include "formats/heap_columns.h"

#include <string.h>

/* Rows go through in batches that stay in the cache while each column takes its turn. */
enum { BATCH_ROWS = 256 };

/* One column of some rows in a row. */
struct batch {
    size_t first, count;
    uint64_t values[BATCH_ROWS];
};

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

static size_t column_count(const struct heap_table *table)
{
    size_t count = 0;
    while (table->columns[count].width)
        count++;
    return count;
}

static uint64_t zigzag(uint64_t value)
{
    return (value << 1) ^ -(value >> 63);
}

static uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}

static void load_strings(struct batch *batch, const char *field, size_t stride,
                         struct heap_strings *strings)
{
    const char *previous = NULL;
    uint64_t number = 0;
    for (size_t i = 0; i < batch->count; i++, field += stride) {
        const char *text = *(const char *const *)field;
        if (text != previous)
            number = string_number(strings, text);
        previous = text;
        batch->values[i] = number;
    }
}

static void load_numbers(struct batch *batch, const char *field, size_t stride, size_t width)
{
    for (size_t i = 0, count = batch->count; i < count; i++, field += stride)
        batch->values[i] = width == sizeof(uint64_t)   ? *(const uint64_t *)field
                           : width == sizeof(uint32_t) ? *(const uint32_t *)field
                                                       : *(const bool *)field;
}

static bool store_strings(const struct batch *batch, char *field, size_t stride,
                          const GPtrArray *strings)
{
    for (size_t i = 0; i < batch->count; i++, field += stride) {
        if (batch->values[i] >= strings->len)
            return false;
        *(const char **)field = g_ptr_array_index(strings, batch->values[i]);
    }
    return true;
}

static bool store_numbers(const struct batch *batch, char *field, size_t stride, size_t width)
{
    uint64_t bits = 0;
    for (size_t i = 0, count = batch->count; i < count; i++, field += stride) {
        uint64_t value = batch->values[i];
        bits |= value;
        if (width == sizeof(uint64_t))
            *(uint64_t *)field = value;
        else if (width == sizeof(uint32_t))
            *(uint32_t *)field = (uint32_t)value;
        else
            *(bool *)field = value;
    }
    return width == sizeof(uint64_t) || bits <= (width == sizeof(uint32_t) ? UINT32_MAX : 1);
}

/* `previous` carries a delta column's last value from batch to batch. */
static void apply_coding(struct batch *batch, enum heap_coding coding, uint64_t *previous)
{
    uint64_t last = *previous;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint64_t value = batch->values[i];
        if (coding == HEAP_BACK)
            batch->values[i] = batch->first + i + 1 - value;
        else
            batch->values[i] = zigzag(coding == HEAP_DELTA ? value - last : value);
        last = value;
    }
    *previous = last;
}

static void undo_coding(struct batch *batch, enum heap_coding coding, uint64_t *previous)
{
    uint64_t last = *previous;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (coding == HEAP_BACK)
            last = batch->first + i + 1 - batch->values[i];
        else
            last = unzigzag(batch->values[i]) + (coding == HEAP_DELTA ? last : 0);
        batch->values[i] = last;
    }
    *previous = last;
}

static bool is_coded(enum heap_coding coding)
{
    return coding != HEAP_PLAIN && coding != HEAP_STRING;
}

/* Takes at most BATCH_ROWS values. */
static void append_varints(GString *out, const uint64_t *values, size_t count)
{
    uint8_t bytes[BATCH_ROWS * VARINT_MAX_BYTES];
    gssize size = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        for (; value >= 0x80; value >>= 7)
            bytes[size++] = (uint8_t)(value | 0x80);
        bytes[size++] = (uint8_t)value;
    }
    g_string_append_len(out, (const char *)bytes, size);
}

static void append_varint(GString *out, uint64_t value)
{
    append_varints(out, &value, 1);
}

/* Frees the columns. */
static GString *join_columns(GString **columns, size_t count, size_t row_count)
{
    size_t size = VARINT_MAX_BYTES;
    for (size_t i = 0; i < count; i++)
        size += VARINT_MAX_BYTES + columns[i]->len;
    GString *content = g_string_sized_new(size);
    append_varint(content, row_count);
    for (size_t i = 0; i < count; i++) {
        append_varint(content, columns[i]->len);
        g_string_append_len(content, columns[i]->str, (gssize)columns[i]->len);
        g_string_free(columns[i], TRUE);
    }
    return content;
}

GString *heap_columns_encode(const struct heap_table *table, const void *rows, size_t count,
                             struct heap_strings *strings)
{
    size_t columns = column_count(table);
    GString *encoded[HEAP_MAX_COLUMNS];
    uint64_t previous[HEAP_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < columns; i++)
        encoded[i] = g_string_sized_new(2 * count);

    struct batch batch = {0};
    for (; batch.first < count; batch.first += BATCH_ROWS) {
        batch.count = MIN(count - batch.first, BATCH_ROWS);
        for (size_t i = 0; i < columns; i++) {
            const struct heap_column *column = &table->columns[i];
            const char *field = (const char *)rows + batch.first * table->row_size + column->offset;
            if (column->coding == HEAP_STRING)
                load_strings(&batch, field, table->row_size, strings);
            else
                load_numbers(&batch, field, table->row_size, column->width);
            if (is_coded(column->coding))
                apply_coding(&batch, column->coding, &previous[i]);
            append_varints(encoded[i], batch.values, batch.count);
        }
    }
    return join_columns(encoded, columns, count);
}

bool heap_columns_find(struct heap_columns *columns, const struct heap_table *table,
                       GBytes *content)
{
    struct reader section = {0};
    section.bytes = g_bytes_get_data(content, &section.size);
    *columns = (struct heap_columns){.table = table, .row_count = reader_varint(&section)};
    for (size_t i = 0; i < column_count(table); i++) {
        columns->readers[i] = reader_slice(&section, reader_varint(&section));
        if (section.failed || columns->readers[i].size < columns->row_count)
            return false;
    }
    /* A later release may have added columns. */
    while (reader_left(&section))
        reader_take(&section, reader_varint(&section));
    return !section.failed;
}

bool heap_columns_decode(struct heap_columns *columns, void *rows, const GPtrArray *strings)
{
    const struct heap_table *table = columns->table;
    size_t count = column_count(table);
    uint64_t previous[HEAP_MAX_COLUMNS] = {0};
    struct batch batch = {0};
    for (; batch.first < columns->row_count; batch.first += BATCH_ROWS) {
        batch.count = MIN(columns->row_count - batch.first, BATCH_ROWS);
        for (size_t i = 0; i < count; i++) {
            const struct heap_column *column = &table->columns[i];
            char *field = (char *)rows + batch.first * table->row_size + column->offset;
            reader_varints(&columns->readers[i], batch.values, batch.count);
            if (is_coded(column->coding))
                undo_coding(&batch, column->coding, &previous[i]);
            if (column->coding == HEAP_STRING
                    ? !store_strings(&batch, field, table->row_size, strings)
                    : !store_numbers(&batch, field, table->row_size, column->width))
                return false;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!reader_finished(&columns->readers[i]))
            return false;
    return true;
}
