#include "scan/roots/pointers.h"

enum { WORD = sizeof(uint64_t) };

void pointers_init(struct pointers *pointers, const struct address_space *space,
                   const struct block_table *blocks, struct graph *graph)
{
    *pointers = (struct pointers){space, blocks, graph, .window = pointers_window_create()};
    weak_filter_init(&pointers->weak, blocks);
}

void pointers_deinit(struct pointers *pointers)
{
    g_clear_pointer(&pointers->window, g_free);
}

uint64_t *pointers_window_create(void)
{
    return g_malloc0(POINTERS_WINDOW_SIZE + WORD + WEAK_POINTERS_SLACK);
}

struct span pointers_window_read(const struct address_space *space, struct span rest,
                                 uint64_t *window)
{
    size_t size = MIN(rest.end - rest.start, POINTERS_WINDOW_SIZE + WORD);
    address_space_read(space, rest.start, window, size);
    return (struct span){rest.start, rest.start + size};
}

static void visit_part(struct pointers *pointers, struct span part, pointer_visitor *visit,
                       void *context)
{
    for (uint64_t at = part.start; at < part.end; at += POINTERS_WINDOW_SIZE) {
        size_t size = MIN(part.end - at, POINTERS_WINDOW_SIZE);
        struct span read =
            pointers_window_read(pointers->space, (struct span){at, part.end}, pointers->window);
        weak_pointers_link(&pointers->weak, pointers->graph, pointers->window, read, true);
        for (size_t i = 0; i < size / WORD; i++) {
            if (!block_table_may_hold(pointers->blocks, pointers->window[i]))
                continue;
            uint32_t block = block_table_find(pointers->blocks, pointers->window[i]);
            if (block != NO_BLOCK)
                visit(context, at + i * WORD, pointers->window[i], block);
        }
    }
}

void pointers_visit(struct pointers *pointers, struct span span, pointer_visitor *visit,
                    void *context)
{
    span.start += -span.start % WORD;
    if (span.start >= span.end)
        return;
    if (span.end - span.start <= POINTERS_WIDEST_GAP) {
        visit_part(pointers, span, visit, context);
        return;
    }
    g_autoptr(GArray) parts = address_space_pages(pointers->space, span, PAGES_TOUCHED);
    for (guint i = 0; i < parts->len; i++)
        visit_part(pointers, g_array_index(parts, struct span, i), visit, context);
}

static void link_pointer(void *graph, G_GNUC_UNUSED uint64_t where, G_GNUC_UNUSED uint64_t value,
                         uint32_t block)
{
    graph_add_new_edge(graph, block);
}

void pointers_link(struct pointers *pointers, struct span span)
{
    pointers_visit(pointers, span, link_pointer, pointers->graph);
}

void pointers_link_value(struct pointers *pointers, uint64_t value)
{
    uint32_t block = block_table_find(pointers->blocks, value);
    if (block != NO_BLOCK)
        graph_add_new_edge(pointers->graph, block);
    weak_pointers_link_value(&pointers->weak, pointers->graph, value);
}

static struct span span_of(const struct block_table *blocks, uint32_t block)
{
    return (struct span){blocks->starts[block], blocks->starts[block] + blocks->sizes[block]};
}

void pointers_visit_between_blocks(struct pointers *pointers, struct span span,
                                   void (*visit)(struct pointers *, struct span))
{
    const struct block_table *blocks = pointers->blocks;
    uint32_t block = block_table_before(blocks, span.start);
    for (block += block == NO_BLOCK; block < blocks->count && blocks->starts[block] < span.end;
         block++) {
        visit(pointers, (struct span){span.start, blocks->starts[block]});
        span.start = MAX(span.start, span_of(blocks, block).end);
    }
    visit(pointers, span);
}

void pointers_link_between_blocks(struct pointers *pointers, struct span span)
{
    pointers_visit_between_blocks(pointers, span, pointers_link);
}
