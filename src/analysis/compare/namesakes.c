#include "analysis/compare/namesakes.h"

#include <stdbool.h>
#include <string.h>

struct namesake {
    enum side side;
    const char *origin, *name;
    struct namesake *closest;
};

void namesakes_init(struct namesakes *namesakes)
{
    namesakes->by_name = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    namesakes->origins = g_hash_table_new_full(NULL, NULL, g_free, NULL);
}

void namesakes_deinit(struct namesakes *namesakes)
{
    g_clear_pointer(&namesakes->by_name, g_hash_table_unref);
    g_clear_pointer(&namesakes->origins, g_hash_table_unref);
}

static struct namesake *entry_of(const GArray *list, enum side side, const char *origin)
{
    for (guint i = 0; list && i < list->len; i++) {
        struct namesake *entry = &g_array_index(list, struct namesake, i);
        if (entry->side == side && entry->origin == origin)
            return entry;
    }
    return NULL;
}

void namesakes_add(struct namesakes *namesakes, const char *name, enum side side,
                   const char *origin)
{
    GArray *list = g_hash_table_lookup(namesakes->by_name, name);
    if (!list) {
        list = g_array_new(FALSE, FALSE, sizeof(struct namesake));
        g_hash_table_insert(namesakes->by_name, (gpointer)name, list);
    }
    if (!entry_of(list, side, origin))
        g_array_append_vals(list, &(struct namesake){.side = side, .origin = origin}, 1);
}

static size_t shared_components(const char *a, const char *b)
{
    size_t count = 0, i = strlen(a), j = strlen(b);
    for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
        count += a[i - 1] == '/';
    return count + ((!i || a[i - 1] == '/') && (!j || b[j - 1] == '/'));
}

static struct namesake *partner_of(const struct namesake *entry)
{
    return entry->closest && entry->closest->closest == entry ? entry->closest : NULL;
}

static void pair_up(struct namesakes *namesakes, const char *name, struct namesake *first,
                    struct namesake *end)
{
    for (struct namesake *entry = first; entry < end; entry++) {
        size_t most = 0, shared;
        for (struct namesake *other = first; other < end; other++)
            if (other->side != entry->side &&
                (shared = shared_components(entry->origin, other->origin)) > most) {
                most = shared;
                entry->closest = other;
            }
    }
    struct namesake *unpaired[SIDE_COUNT] = {0};
    for (struct namesake *entry = first; entry < end; entry++)
        if (!partner_of(entry))
            unpaired[entry->side] = entry;
    bool is_alone = end - first == 1 || (end - first == 2 && first[0].side != first[1].side);
    for (struct namesake *entry = first; entry < end; entry++) {
        struct namesake *same = entry;
        if (partner_of(entry))
            same = entry->side == SIDE_NEW ? entry : partner_of(entry);
        else if (unpaired[!entry->side])
            same = unpaired[SIDE_NEW];
        if (!same->name && !is_alone) {
            same->name = g_strdup(name);
            g_hash_table_insert(namesakes->origins, (gpointer)same->name, (gpointer)same->origin);
        }
        entry->name = is_alone ? name : same->name;
    }
}

const char *namesakes_find(struct namesakes *namesakes, const char *name, enum side side,
                           const char *origin)
{
    GArray *list = g_hash_table_lookup(namesakes->by_name, name);
    const struct namesake *entry = entry_of(list, side, origin);
    if (entry && !entry->name)
        pair_up(namesakes, name, &g_array_index(list, struct namesake, 0),
                &g_array_index(list, struct namesake, list->len));
    return entry ? entry->name : name;
}

const char *namesakes_origin(const struct namesakes *namesakes, const char *found)
{
    return g_hash_table_lookup(namesakes->origins, found);
}
