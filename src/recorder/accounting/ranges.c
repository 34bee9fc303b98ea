#include "recorder/accounting/ranges.h"

#include "recorder/support/map.h"
#include "recorder/support/memory.h"

struct range_node {
    struct range range;
    uint64_t serial;
    uint32_t site;
    uint32_t children[2]; /* Lower and higher addresses. */
};

_Static_assert(sizeof(struct range_node) == sizeof(struct ledger_mapping), "the tool reads these");
_Static_assert(offsetof(struct range_node, site) == offsetof(struct ledger_mapping, site), "too");

static uint64_t priority(uint32_t index)
{
    return hash_mix(hash_mix(index));
}

static uint32_t *child_towards(struct ranges *ranges, uint32_t index, uintptr_t address)
{
    struct range_node *node = &ranges->nodes[index];
    return &node->children[address > node->range.start];
}

bool ranges_insert(struct ranges *ranges, struct range range, uint32_t site, uint64_t serial)
{
    uint32_t index = ranges->unused;
    if (index)
        ranges->unused = ranges->nodes[index].children[0];
    else if (memory_reserve(&ranges->nodes, &ranges->capacity, ranges->used + 2UL,
                            sizeof *ranges->nodes))
        index = ++ranges->used;
    else
        return false;
    struct range_node *node = &ranges->nodes[index];
    *node = (struct range_node){.range = range, .serial = serial, .site = site};

    uint32_t *link = &ranges->root;
    while (*link && priority(*link) > priority(index))
        link = child_towards(ranges, *link, range.start);
    uint32_t *ends[2] = {&node->children[0], &node->children[1]};
    for (uint32_t rest = *link; rest;) {
        bool higher = ranges->nodes[rest].range.start > range.start;
        *ends[higher] = rest;
        ends[higher] = &ranges->nodes[rest].children[!higher];
        rest = *ends[higher];
    }
    *ends[0] = *ends[1] = 0;
    *link = index;
    return true;
}

static void remove_node(struct ranges *ranges, uint32_t index)
{
    struct range_node *node = &ranges->nodes[index];
    uint32_t *link = &ranges->root;
    while (*link != index)
        link = child_towards(ranges, *link, node->range.start);
    uint32_t sides[2] = {node->children[0], node->children[1]};
    while (sides[0] && sides[1]) {
        bool higher = priority(sides[1]) > priority(sides[0]);
        *link = sides[higher];
        link = &ranges->nodes[*link].children[!higher];
        sides[higher] = *link;
    }
    *link = sides[0] | sides[1];
    *node = (struct range_node){.children = {ranges->unused}};
    ranges->unused = index;
}

static uint32_t last_before(struct ranges *ranges, uintptr_t address)
{
    uint32_t found = 0;
    for (uint32_t index = ranges->root; index; index = *child_towards(ranges, index, address))
        if (ranges->nodes[index].range.start < address)
            found = index;
    return found;
}

bool ranges_cut(struct ranges *ranges, struct range window, uint64_t serial, struct range_cut *cut)
{
    uint32_t index = window.start < window.end ? last_before(ranges, window.end) : 0;
    while (index && ranges->nodes[index].range.end > window.start &&
           ranges->nodes[index].serial > serial)
        index = last_before(ranges, ranges->nodes[index].range.start);
    if (!index || ranges->nodes[index].range.end <= window.start)
        return false;

    struct range_node whole = ranges->nodes[index];
    remove_node(ranges, index);
    *cut = (struct range_cut){whole.range, whole.site, 0, whole.serial};
    struct range below = {whole.range.start, window.start};
    struct range above = {window.end, whole.range.end};
    if (below.start < below.end && ranges_insert(ranges, below, whole.site, whole.serial)) {
        cut->range.start = window.start;
        cut->remnants++;
    }
    if (above.start < above.end && ranges_insert(ranges, above, whole.site, whole.serial)) {
        cut->range.end = window.end;
        cut->remnants++;
    }
    return true;
}

bool ranges_take(struct ranges *ranges, struct range window, uint64_t serial,
                 struct range_cut *taken)
{
    uint32_t index = last_before(ranges, window.end);
    const struct range_node *node = index ? &ranges->nodes[index] : NULL;
    if (!node || node->range.end <= window.start || node->serial > serial)
        return false;
    *taken = (struct range_cut){node->range, node->site, 0, node->serial};
    remove_node(ranges, index);
    return true;
}

void ranges_deinit(struct ranges *ranges)
{
    memory_destroy(ranges->nodes, ranges->capacity * sizeof *ranges->nodes);
}
