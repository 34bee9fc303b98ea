#include "scan/types/block_types.h"

#include "base/pair_index.h"
#include "profile/leaks.h"

#include <stdlib.h>

struct named_pointer {
    uint32_t to, from, member : 30, grip : 2;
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

static bool has_pointer(const struct block_label *label)
{
    return label->member || label->grip;
}

void block_types_add_grip(struct block_types *types, uint32_t from, uint32_t to, uint32_t member,
                          enum grip grip)
{
    struct block_label *label = &types->labels[to];
    struct named_pointer other = {to, from, member, grip};
    bool had_one = has_pointer(label), is_again = had_one && label->source == from;
    if (!had_one || (member && !label->member) ||
        (is_again && grip == GRIP_OWNS && label->grip != GRIP_OWNS)) {
        other = (struct named_pointer){to, label->source, label->member, label->grip};
        *label = (struct block_label){label->type, label->is_leaked, from, member, grip};
    }
    if (had_one && !is_again && types->more_pointers->len < types->pointer_limit)
        g_array_append_val(types->more_pointers, other);
}

static int compare_pointers(const void *first, const void *second)
{
    const struct named_pointer *a = first, *b = second;
    return a->to != b->to ? (a->to > b->to) - (a->to < b->to)
                          : (a->from > b->from) - (a->from < b->from);
}

static struct named_pointer find_pointer(struct block_types *types, uint32_t from, uint32_t to)
{
    const struct named_pointer key = {.to = to, .from = from};
    if (!types || !has_pointer(&types->labels[to]))
        return key;
    if (types->labels[to].source == from)
        return (struct named_pointer){to, from, types->labels[to].member, types->labels[to].grip};
    GArray *more = types->more_pointers;
    if (!types->is_sorted)
        g_array_sort(more, compare_pointers);
    types->is_sorted = true;
    const struct named_pointer *found =
        more->len ? bsearch(&key, more->data, more->len, sizeof key, compare_pointers) : NULL;
    return found ? *found : key;
}

const char *block_types_member(struct block_types *types, uint32_t from, uint32_t to)
{
    return types ? types->names->pdata[find_pointer(types, from, to).member] : NULL;
}

enum grip block_types_grip(struct block_types *types, uint32_t from, uint32_t to)
{
    return find_pointer(types, from, to).grip;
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
        if (has_pointer(&label))
            label.source = new_number(types, numbers, label.source);
        if (label.type || has_pointer(&label))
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
