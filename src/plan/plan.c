#include "plan/plan.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "plan/allocators/allocators.h"
#include "plan/allocators/empty_free.h"
#include "plan/code/functions.h"
#include "plan/frames/frames.h"
#include "plan/named/named.h"

#include <string.h>

enum { MOST_FRAME_BYTES = PLAN_MOST_BYTES / 2 };

static void add_code(GArray *ranges, const struct allocator *allocator)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, allocator->functions);
    for (struct function *function; g_hash_table_iter_next(&each, (void **)&function, NULL);) {
        struct plan_range range = {function->start, function->end};
        g_array_append_val(ranges, range);
    }
}

/* Neighbours are joined across the padding between them. */
static void join_ranges(struct module_code *code, GArray *ranges)
{
    g_array_sort(ranges, compare_leading_numbers);
    struct plan_range *all = (struct plan_range *)ranges->data;
    size_t count = 0;
    for (size_t i = 0; i < ranges->len; i++) {
        const struct function *function = module_code_function_at(code, all[i].start);
        if (count && (all[i].start <= all[count - 1].end ||
                      (code->has_all_symbols && function[-1].start < all[count - 1].end)))
            all[count - 1].end = MAX(all[count - 1].end, all[i].end);
        else
            all[count++] = all[i];
    }
    g_array_set_size(ranges, count);
}

static void add_allocators(GArray *parts[PLAN_PARTS], struct module_code *code,
                           const GPtrArray *allocators)
{
    for (size_t i = 0; i < allocators->len && i <= UINT8_MAX; i++) {
        struct allocator *allocator = allocators->pdata[i];
        empty_free_check(allocator, code);
        allocator_patch(allocator, code, i, parts[PLAN_ENTRIES]);
        g_array_append_val(parts[PLAN_ALLOCATORS], allocator->summary);
        if (allocator->summary.family != PLAN_POOL)
            add_code(parts[PLAN_CODE], allocator);
    }
    join_ranges(code, parts[PLAN_CODE]);
}

/* Returns NULL if all parts are empty. */
static GBytes *pack(GArray *parts[PLAN_PARTS])
{
    struct plan header = {.size = sizeof header};
    for (size_t i = 0; i < PLAN_PARTS; i++) {
        header.parts[i].offset = header.size;
        header.parts[i].count = parts[i]->len;
        header.size += (parts[i]->len * plan_item_size(i) + 7) & -8U;
    }
    if (header.size == sizeof header)
        return NULL;
    char *bytes = g_malloc0(header.size);
    memcpy(bytes, &header, sizeof header);
    for (size_t i = 0; i < PLAN_PARTS; i++) {
        if (parts[i]->len)
            memcpy(bytes + header.parts[i].offset, parts[i]->data,
                   (size_t)parts[i]->len * plan_item_size(i));
    }
    return g_bytes_new_take(bytes, header.size);
}

GBytes *plan_make(const struct module *module, const struct plan_options *options)
{
    CLEANUP(module_code_release)
    struct module_code *code = module_code_open(module, &options->symbols);
    if (!code)
        return NULL;
    GArray *parts[PLAN_PARTS];
    for (size_t i = 0; i < PLAN_PARTS; i++)
        parts[i] = g_array_new(FALSE, TRUE, plan_item_size(i));

    g_autoptr(GPtrArray) allocators = allocators_find(code);
    named_allocators_find(options->named, code, allocators);
    add_allocators(parts, code, allocators);
    g_autoptr(GByteArray) frames = frames_infer(code->files.binary->elf, MOST_FRAME_BYTES);
    if (frames)
        g_array_append_vals(parts[PLAN_FRAMES], frames->data, frames->len);

    GBytes *plan = pack(parts);
    for (size_t i = 0; i < PLAN_PARTS; i++)
        g_array_unref(parts[i]);
    return plan;
}
