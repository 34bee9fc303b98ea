#include "scan/pointer_scan.h"

#include "scan/graph/classify.h"
#include "scan/roots/block_links.h"
#include "scan/roots/roots.h"

void pointer_scan_init(struct pointer_scan *scan, struct global_names *names,
                       struct profile *result)
{
    *scan = (struct pointer_scan){.result = result};
    globals_init(&scan->globals, names);
}

void pointer_scan_deinit(struct pointer_scan *scan)
{
    globals_deinit(&scan->globals);
    typing_deinit(&scan->typing);
    block_types_deinit(&scan->types);
    pointers_deinit(&scan->pointers);
    graph_deinit(&scan->graph);
    graph_deinit(&scan->other_roots);
    block_table_deinit(&scan->blocks);
}

void pointer_scan_read_data(struct pointer_scan *scan, const uint64_t *reaches)
{
    struct block_table *blocks = &scan->blocks;
    graph_init(&scan->graph, blocks->count, blocks->sizes, blocks->sites);
    graph_init(&scan->other_roots, 0, NULL, NULL);
    block_links_add(&scan->graph, blocks, reaches ? reaches : blocks->sizes, scan->space);
    pointers_init(&scan->pointers, scan->space, blocks, &scan->graph);
    globals_read(&scan->globals, &scan->pointers, &scan->process);
    globals_find_thread_list(&scan->globals, &scan->process.threads);
    typing_read(&scan->typing, &scan->graph, blocks, &scan->globals, scan->space);
}

void pointer_scan_read_roots(struct pointer_scan *scan, const struct root_sources *sources)
{
    scan->pointers.graph = &scan->other_roots;
    roots_add(&scan->pointers, sources);
    typing_read_threads(&scan->typing, sources, scan->space);
}

bool pointer_scan_join(struct pointer_scan *scan, struct error *error)
{
    globals_add_roots(&scan->globals, &scan->graph);
    graph_append(&scan->graph, &scan->other_roots);
    if (scan->graph.overflowed)
        return error_set(error, "it has more than 4,294,967,295 pointers");
    graph_drop_edges(&scan->other_roots);
    block_types_init(&scan->types, scan->blocks.count, scan->result);
    typing_find(&scan->typing, &scan->graph, &scan->blocks, &scan->globals, &scan->types);
    typing_deinit(&scan->typing);
    scan->graph.types = &scan->types;
    return true;
}

struct amount pointer_scan_judge(struct pointer_scan *scan, uint64_t sample_interval)
{
    block_table_drop_addresses(&scan->blocks);
    scan->graph.sample_interval = sample_interval;
    struct amount reachable = classify_blocks(&scan->graph, scan->result);
    globals_name(&scan->globals, scan->result);
    return reachable;
}
