#include "scan/hold/mem_fd_cache.h"

#include "process/procfs/pid_finder.h"
#include "scan/hold/shared_words.h"

#include <string.h>

/* Each takes three descriptors, of which a process usually has 1,024. */
enum { MOST_OPEN = 128 };

static void space_destroy(gpointer space)
{
    address_space_close(space);
    g_free(space);
}

static gboolean is_gone(G_GNUC_UNUSED gpointer image, gpointer space, G_GNUC_UNUSED gpointer unused)
{
    return address_space_is_gone(space);
}

void mem_fd_cache_add(struct mem_fd_cache *spaces, int ledger_fd, uint64_t image)
{
    if (!spaces->by_image)
        spaces->by_image = g_hash_table_new_full(NULL, NULL, NULL, space_destroy);
    if (g_hash_table_size(spaces->by_image) == MOST_OPEN &&
        !g_hash_table_foreach_remove(spaces->by_image, is_gone, NULL))
        return;
    uint32_t pid =
        pid_find(shared_long_word(ledger_fd, image + offsetof(struct ledger_image, pid_namespace)),
                 shared_word(ledger_fd, image + offsetof(struct ledger_image, pid)));
    struct address_space space;
    struct error error;
    if (address_space_open(&space, pid, &error))
        g_hash_table_insert(spaces->by_image, GSIZE_TO_POINTER(image),
                            memcpy(g_malloc(sizeof space), &space, sizeof space));
}

struct address_space *mem_fd_cache_find(const struct mem_fd_cache *spaces, uint64_t image)
{
    return spaces->by_image ? g_hash_table_lookup(spaces->by_image, GSIZE_TO_POINTER(image)) : NULL;
}

void mem_fd_cache_remove(struct mem_fd_cache *spaces, uint64_t image)
{
    if (spaces->by_image)
        g_hash_table_remove(spaces->by_image, GSIZE_TO_POINTER(image));
}
