#include "scan/hold/mem_fd_cache.h"

#include "base/copy.h"
#include "process/procfs/pid_finder.h"
#include "scan/hold/shared_words.h"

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

GHashTable *mem_fd_cache_create(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, space_destroy);
}

void mem_fd_cache_add(GHashTable *spaces, int ledger_fd, uint64_t image)
{
    if (g_hash_table_size(spaces) == MOST_OPEN &&
        !g_hash_table_foreach_remove(spaces, is_gone, NULL))
        return;
    uint32_t pid =
        pid_find(shared_long_word(ledger_fd, image + offsetof(struct ledger_image, pid_namespace)),
                 shared_word(ledger_fd, image + offsetof(struct ledger_image, pid)));
    struct address_space space;
    struct error error;
    if (address_space_open(&space, pid, &error))
        g_hash_table_insert(spaces, GSIZE_TO_POINTER(image), copy_of(&space, sizeof space));
}
