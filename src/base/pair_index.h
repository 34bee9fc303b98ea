/* Maps a pair of ids to a third. */
#ifndef BASE_PAIR_INDEX_H
#define BASE_PAIR_INDEX_H

#include <glib.h>
#include <stdint.h>

static inline guint pair_hash(gconstpointer pair)
{
    return (guint)(GPOINTER_TO_SIZE(pair) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static inline GHashTable *pair_index_create(void)
{
    return g_hash_table_new(pair_hash, NULL);
}

static inline gpointer pair_key(uint32_t first, uint32_t second)
{
    return GSIZE_TO_POINTER((uint64_t)first << 32 | second);
}

/* Returns zero for a new pair. */
static inline uint32_t pair_index_get(GHashTable *index, uint32_t first, uint32_t second)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(index, pair_key(first, second)));
}

static inline void pair_index_put(GHashTable *index, uint32_t first, uint32_t second, uint32_t id)
{
    g_hash_table_insert(index, pair_key(first, second), GUINT_TO_POINTER(id));
}

#endif
