#include "scan/types/typing.h"

#include "scan/types/vtables.h"
#include "symbols/types/short_name.h"

enum { WIDEST_SLACK = 16 };

void typing_read(struct typing *typing, struct graph *graph, const struct block_table *blocks,
                 G_GNUC_UNUSED const struct globals *globals, const struct address_space *space)
{
    sketch_filter_init(&typing->filter, space);
    sketch_init(&typing->sketch, g_steal_pointer(&graph->sketch), &typing->filter, blocks->count);
    typing->vtables = vtables_read(&typing->sketch, blocks, space);
}

void typing_find(struct typing *typing, G_GNUC_UNUSED const struct graph *graph,
                 const struct block_table *blocks, const struct globals *globals,
                 struct block_types *types)
{
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint64_t address = vtable_word_of(&typing->sketch, blocks, block);
        struct vtable *vtable = g_hash_table_lookup(typing->vtables, GSIZE_TO_POINTER(address));
        if (!vtable || blocks->sizes[block] - vtable->least_size >
                           (typing->has_usable_sizes ? WIDEST_SLACK : 0))
            continue;
        if (!vtable->type)
            vtable_name(vtable, globals);
        if (!vtable->type && vtable->name) {
            g_autofree char *name = short_name_of(vtable->name);
            vtable->type = block_types_intern(types, name);
        }
        types->labels[block].type = vtable->type;
    }
}

void typing_deinit(struct typing *typing)
{
    sketch_deinit(&typing->sketch);
    g_clear_pointer(&typing->vtables, g_hash_table_unref);
}
