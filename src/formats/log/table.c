#include "formats/log/table.h"

#include <glib.h>

enum { FIRST_CAPACITY = 64, SPARSE_CAPACITY = 1 << 16 };

void log_table_deinit(struct log_table *table)
{
    g_free(table->entries);
    *table = (struct log_table){0};
}

static size_t home_of(const struct log_table *table, uint64_t key)
{
    uint64_t mixed = key * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return mixed >> (__builtin_clzll(table->capacity) + 1);
}

/* The key's entry, or the unused one where it belongs. */
static inline struct log_entry *probe(const struct log_table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->entries[at].id && table->entries[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->entries[at];
}

struct log_entry *log_table_find(const struct log_table *table, uint64_t key)
{
    struct log_entry *entry = table->count ? probe(table, key) : NULL;
    return entry && entry->id ? entry : NULL;
}

void log_table_prefetch(const struct log_table *table, uint64_t key)
{
    if (table->capacity < SPARSE_CAPACITY)
        return;
    const struct log_entry *home = &table->entries[home_of(table, key)];
    __builtin_prefetch(home);
    __builtin_prefetch(home + 2);
}

static void grow(struct log_table *table)
{
    struct log_table old = *table;
    table->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    table->entries = g_new0(struct log_entry, table->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].id)
            *probe(table, old.entries[i].key) = old.entries[i];
    g_free(old.entries);
}

struct log_entry *log_table_claim(struct log_table *table, uint64_t key)
{
    /* While that costs little memory, few probes should need a second step. */
    size_t eighths = table->capacity < SPARSE_CAPACITY ? 1 : 4;
    if (table->count >= table->capacity / 8 * eighths)
        grow(table);
    struct log_entry *entry = probe(table, key);
    if (!entry->id) {
        *entry = (struct log_entry){.key = key};
        table->count++;
    }
    return entry;
}

/* Later entries move back into the gap, so that no search stops short of them. */
void log_table_remove(struct log_table *table, struct log_entry *entry)
{
    struct log_entry *entries = table->entries;
    size_t mask = table->capacity - 1;
    size_t gap = entry - entries;
    for (size_t at = (gap + 1) & mask; entries[at].id; at = (at + 1) & mask) {
        if (((at - home_of(table, entries[at].key)) & mask) >= ((at - gap) & mask)) {
            entries[gap] = entries[at];
            gap = at;
        }
    }
    entries[gap].id = 0;
    table->count--;
}
