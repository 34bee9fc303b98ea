#include "scan/walk/walker.h"

#include "base/compare.h"

#include <inttypes.h>

void walker_report(struct walker *walker, enum heap_problem_kind kind, const char *format, ...)
{
    if (walker->walk->problems[kind])
        return;
    va_list arguments;
    va_start(arguments, format);
    walker->walk->problems[kind] = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void walker_report_damage(struct walker *walker, const char *what, uint64_t address)
{
    struct chunk_header header;
    if (address_space_read(walker->space, address, &header, sizeof header))
        walker_report(walker, HEAP_CORRUPT, "the heap is corrupt: %s at %#" PRIx64 " is not valid",
                      what, address);
    else
        walker_report(walker, HEAP_MISSING,
                      "part of the heap is missing: %s at %#" PRIx64 " cannot be read", what,
                      address);
}

void walker_sort_parts(struct walker *walker)
{
    g_array_sort(walker->parts, compare_leading_numbers);
    struct heap_part *parts = (struct heap_part *)walker->parts->data;
    guint kept = 0;
    for (guint i = 0; i < walker->parts->len; i++) {
        if (kept && parts[i].span.start < parts[kept - 1].span.end)
            walker_report_damage(walker, "a heap", parts[i].span.start);
        else
            parts[kept++] = parts[i];
    }
    g_array_set_size(walker->parts, kept);
}

static bool is_anonymous(const struct smaps_area *area)
{
    return !area->shared && (!*area->name || g_str_has_prefix(area->name, "[anon:") ||
                             g_str_has_prefix(area->name, "/anon_hugepage"));
}

static void add_run(GArray *runs, struct span run)
{
    if (run.start < run.end)
        spans_append(runs, run);
}

GArray *walker_unclaimed(struct walker *walker)
{
    walker_sort_parts(walker);
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0, next = 0; i < walker->space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&walker->space->map, i);
        if (!is_anonymous(area))
            continue;
        struct span rest = {area->start, area->end};
        for (; next < walker->parts->len; next++) {
            struct span part = g_array_index(walker->parts, struct heap_part, next).span;
            add_run(runs, span_within(rest, (struct span){0, part.start & -(uint64_t)LEAST_PAGE}));
            rest.start = MAX(rest.start, (part.end + LEAST_PAGE - 1) & -(uint64_t)LEAST_PAGE);
            if (part.end > area->end)
                break;
        }
        add_run(runs, rest);
    }
    return runs;
}
