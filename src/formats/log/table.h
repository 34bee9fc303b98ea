/* A hash table from any 64-bit key to an id and an amount.
 *
 * Reading a log is little else than these lookups, one or two for each line. Keeping an entry in
 * one place makes each a single cache miss, where a GHashTable has three and an allocation.
 * A zeroed table is empty. An entry's pointer lasts until the table next changes.
 */
#ifndef FORMATS_LOG_TABLE_H
#define FORMATS_LOG_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct log_entry {
    uint64_t key, amount;
    uint32_t id; /* Zero in an unused entry. */
} __attribute__((packed, aligned(4)));

struct log_table {
    struct log_entry *entries;
    size_t count, capacity; /* The capacity is a power of two. */
};

/* Leaves the table empty and fit for use. */
void log_table_deinit(struct log_table *table);

/* NULL if the key is absent. */
struct log_entry *log_table_find(const struct log_table *table, uint64_t key);

/* Starts to fetch the memory that the key will need. */
void log_table_prefetch(const struct log_table *table, uint64_t key);

/* Finds or adds the key. A new entry's id is zero, and the caller must set it at once. */
struct log_entry *log_table_claim(struct log_table *table, uint64_t key);

void log_table_remove(struct log_table *table, struct log_entry *entry);

#endif
