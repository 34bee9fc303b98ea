#include "plan/variables/ranges.h"

#include "base/compare.h"

GArray *plan_ranges_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct plan_range));
}

void plan_ranges_add(GArray *ranges, uint64_t start, uint64_t end)
{
    if (start < end)
        g_array_append_vals(ranges, &(struct plan_range){start, end}, 1);
}

void plan_ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_leading_numbers);
    struct plan_range *all = (struct plan_range *)ranges->data;
    guint count = 0;
    for (guint i = 0; i < ranges->len; i++)
        if (count && all[i].start < all[count - 1].end)
            all[count - 1].end = MAX(all[count - 1].end, all[i].end);
        else
            all[count++] = all[i];
    g_array_set_size(ranges, count);
}

const struct plan_range *plan_ranges_find(const GArray *ranges, uint64_t address)
{
    const struct plan_range *range = (const struct plan_range *)ranges->data;
    if (!ranges->len || address < range->start || address >= range[ranges->len - 1].end)
        return NULL;
    for (guint count = ranges->len; count > 1; count -= count / 2)
        range += range[count / 2].start <= address ? count / 2 : 0;
    return address < range->end ? range : NULL;
}
