#include "scan/types/block_types.h"

#include "base/pair_index.h"
#include "profile/leaks.h"

#include <stdlib.h>

struct named_pointer {
    uint32_t to, from, member;
};

void block_types_init(struct block_types *types, uint32_t count, struct profile *profile)
{
    *types = (struct block_types){count,
                                  LARGE_NEW(struct block_label, (size_t)count + 1),
                                  g_ptr_array_new(),
                                  g_hash_table_new(g_str_hash, g_str_equal),
                                  g_array_new(FALSE, FALSE, sizeof(struct named_pointer)),
                                  .profile = profile};
    g_ptr_array_add(types->names, NULL);
}

void block_types_deinit(struct block_types *types)
{
    g_clear_pointer(&types->labels, g_free);
    g_clear_pointer(&types->names, g_ptr_array_unref);
    g_clear_pointer(&types->ids, g_hash_table_unref);
    g_clear_pointer(&types->more_pointers, g_array_unref);
}

uint32_t block_types_intern(struct block_types *types, const char *name)
{
    uint32_t id = name ? GPOINTER_TO_UINT(g_hash_table_lookup(types->ids, name)) : 0;
    if (id || !name || !*name)
        return id;
    char *kept = (char *)profile_intern(types->profile, name);
    g_hash_table_insert(types->ids, kept, GUINT_TO_POINTER(types->names->len));
    g_ptr_array_add(types->names, kept);
    return types->names->len - 1;
}

void block_types_add_pointer(struct block_types *types, uint32_t from, uint32_t to, uint32_t member)
{
    struct block_label *label = &types->labels[to];
    if (!label->member) {
        label->source = from;
        label->member = member;
    } else if (label->source != from && types->more_pointers->len < types->pointer_limit) {
        g_array_append_vals(types->more_pointers, &(struct named_pointer){to, from, member}, 1);
    }
}

static int compare_pointers(const void *first, const void *second)
{
    const struct named_pointer *a = first, *b = second;
    return a->to != b->to ? (a->to > b->to) - (a->to < b->to)
                          : (a->from > b->from) - (a->from < b->from);
}

const char *block_types_member(struct block_types *types, uint32_t from, uint32_t to)
{
    if (!types || !types->labels[to].member)
        return NULL;
    if (types->labels[to].source == from)
        return types->names->pdata[types->labels[to].member];
    GArray *more = types->more_pointers;
    if (!types->is_sorted)
        g_array_sort(more, compare_pointers);
    types->is_sorted = true;
    const struct named_pointer key = {to, from, 0};
    const struct named_pointer *found =
        more->len ? bsearch(&key, more->data, more->len, sizeof key, compare_pointers) : NULL;
    return found ? types->names->pdata[found->member] : NULL;
}

static uint32_t new_number(const struct block_types *types, const uint32_t *numbers, uint32_t node)
{
    return node < types->count ? numbers[node] : node;
}

void block_types_renumber(struct block_types *types, const uint32_t *numbers)
{
    if (!types)
        return;
    struct block_label *labels = LARGE_NEW(struct block_label, (size_t)types->count + 1);
    for (uint32_t block = 0; block < types->count; block++) {
        struct block_label label = types->labels[block];
        if (label.member)
            label.source = new_number(types, numbers, label.source);
        if (label.type || label.member)
            labels[numbers[block]] = label;
    }
    g_free(types->labels);
    types->labels = labels;
    for (guint i = 0; i < types->more_pointers->len; i++) {
        struct named_pointer *pointer =
            &g_array_index(types->more_pointers, struct named_pointer, i);
        pointer->to = numbers[pointer->to];
        pointer->from = new_number(types, numbers, pointer->from);
    }
    types->is_sorted = false;
}

static uint32_t find_row(const struct block_types *types, GHashTable *rows, uint32_t site,
                         uint32_t type)
{
    uint32_t row = pair_index_get(rows, site, type);
    if (!row) {
        row = profile_add_typed_blocks(
            types->profile, (struct typed_blocks){{site}, .type = types->names->pdata[type]});
        pair_index_put(rows, site, type, row);
    }
    return row;
}

void block_types_book(const struct block_types *types, const struct graph *graph)
{
    enum { RECENT = 256 };
    struct recent_row {
        uint32_t site, type, row;
    } recent[RECENT] = {0};
    g_autoptr(GHashTable) rows = pair_index_create();
    for (uint32_t block = 0; types && block < types->count; block++) {
        uint32_t site = graph->sites[block], type = types->labels[block].type;
        if (!site || !type)
            continue;
        struct recent_row *known = &recent[site % RECENT];
        if (known->site != site || known->type != type)
            *known = (struct recent_row){site, type, find_row(types, rows, site, type)};
        struct typed_blocks *row = profile_typed_blocks(types->profile, known->row);
        amount_add(&row->live, graph_weigh(graph, block));
        if (types->labels[block].is_leaked)
            amount_add(&row->leaked, graph_weigh(graph, block));
    }
}
