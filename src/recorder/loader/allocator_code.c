#include "recorder/loader/allocator_code.h"

#include "recorder/support/compiler.h"

/* A row only ever serves one list of ranges, so readers need no lock. */
static struct row {
    const struct plan_range *ranges;
    size_t count;
    _Atomic uintptr_t bias;
    atomic_bool is_loaded;
    struct plan_range whole;
} rows[64];
static _Atomic size_t row_count;

static struct row *row_of(const struct plan_range *ranges)
{
    struct row *row = rows;
    while (row < rows + row_count && row->ranges != ranges)
        row++;
    return row < rows + COUNT_OF(rows) ? row : NULL;
}

bool allocator_code_add(const struct loaded_module *module, const struct plan_range *ranges,
                        size_t count)
{
    struct row *row = row_of(ranges);
    if (!row)
        return false;
    row->ranges = ranges;
    row->count = count;
    row->bias = module->bias;
    row->is_loaded = true;
    row_count += row == rows + row_count;
    return true;
}

void allocator_code_add_library(const struct link_map *library)
{
    struct loaded_module module;
    if (row_count == COUNT_OF(rows) || !loaded_describe(library, &module) ||
        allocator_code_holds(module.range.start))
        return;
    struct plan_range *whole = &rows[row_count].whole;
    *whole = (struct plan_range){module.range.start - module.bias, module.range.end - module.bias};
    allocator_code_add(&module, whole, 1);
}

void allocator_code_remove(const struct plan_range *ranges)
{
    struct row *row = row_of(ranges);
    if (row)
        row->is_loaded = false;
}

bool allocator_code_holds(uintptr_t address)
{
    for (const struct row *row = rows; row < rows + row_count; row++) {
        uintptr_t own = address - row->bias;
        for (size_t low = 0, high = row->is_loaded ? row->count : 0; low < high;) {
            size_t middle = (low + high) / 2;
            if (own < row->ranges[middle].start)
                high = middle;
            else if (own >= row->ranges[middle].end)
                low = middle + 1;
            else
                return true;
        }
    }
    return false;
}
