#include "scan/types/typing.h"

#include "scan/types/classes.h"
#include "scan/types/contents.h"
#include "scan/types/vtables.h"

enum { MOST_ROUNDS = 4, POINTERS_ALWAYS_KEPT = 1 << 20, BLOCKS_PER_POINTER = 8 };

void typing_read(struct typing *typing, struct graph *graph, const struct block_table *blocks,
                 const struct globals *globals, const struct address_space *space)
{
    sketch_filter_init(&typing->filter, space);
    sketch_init(&typing->sketch, g_steal_pointer(&graph->sketch), &typing->filter, blocks->count);
    typing->vtables = vtables_read(&typing->sketch, blocks, space);
    typing->variables.filter = &typing->filter;
    kept_variables_read_globals(&typing->variables, globals, space);
}

void typing_read_threads(struct typing *typing, const struct root_sources *sources,
                         const struct address_space *space)
{
    typing->recorder = sources->process->recorder;
    kept_variables_read_threads(&typing->variables, sources->threads, space);
}

static void allow_more_pointers(struct block_types *types)
{
    types->pointer_limit =
        types->more_pointers->len + POINTERS_ALWAYS_KEPT + types->count / BLOCKS_PER_POINTER;
}

static void run_round(const struct typing *typing, const struct graph *graph, struct spread *spread)
{
    classes_presume(spread, typing->vtables);
    spread->may_be_lost = false;
    allow_more_pointers(spread->types);
    kept_variables_follow(&typing->variables, graph, spread);
    contents_follow_all(spread);
    spread->may_be_lost = true;
    allow_more_pointers(spread->types);
    for (uint32_t block = 0; block < spread->blocks->count; block++) {
        struct claim claim = spread->verdicts.by_block[block];
        if (claim.shape && !claim.is_reached) {
            verdicts_reach(&spread->verdicts, block);
            contents_follow_all(spread);
        }
    }
}

static void start_over(struct spread *spread)
{
    verdicts_start_over(&spread->verdicts);
    for (uint32_t block = 0; block < spread->types->count; block++)
        spread->types->labels[block] = (struct block_label){0};
    g_array_set_size(spread->types->more_pointers, 0);
}

void typing_find(struct typing *typing, const struct graph *graph, const struct block_table *blocks,
                 const struct globals *globals, struct block_types *types)
{
    kept_variables_find_roots(&typing->variables, graph);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct words words;
    struct spread spread = {blocks, &typing->sketch, typing->has_usable_sizes,
                            types,  .names = names,  .words = &words};
    typed_modules_init(&spread.modules, globals, typing->recorder);
    verdicts_init(&spread.verdicts, blocks->count, typing->sketch.places);
    words = (struct words){blocks, .tables = {{blocks->starts, sizeof(uint64_t)},
                                              {blocks->sizes, sizeof(uint64_t)},
                                              {spread.verdicts.by_block, sizeof(struct claim)},
                                              {typing->sketch.places, sizeof(uint32_t)},
                                              {types->labels, sizeof(struct block_label)}}};
    run_round(typing, graph, &spread);
    for (int round = 1; round < MOST_ROUNDS && spread.verdicts.needs_another_round; round++) {
        start_over(&spread);
        run_round(typing, graph, &spread);
    }
    sketch_deinit(&typing->sketch);
    for (uint32_t block = 0; block < blocks->count; block++)
        if (spread.verdicts.by_block[block].is_reached)
            types->labels[block].type = verdicts_shape_of(&spread.verdicts, block)->name;
    verdicts_deinit(&spread.verdicts);
    typed_modules_deinit(&spread.modules);
}

void typing_deinit(struct typing *typing)
{
    sketch_deinit(&typing->sketch);
    kept_variables_deinit(&typing->variables);
    g_clear_pointer(&typing->vtables, g_hash_table_unref);
}
