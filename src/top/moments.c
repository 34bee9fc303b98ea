#include "top/moments.h"

static void thin(GArray *moments)
{
    struct moment *all = (struct moment *)moments->data;
    /* A power of two, so that each thinning's steps hold whole steps of the one before. */
    unsigned shift = g_bit_storage(all[moments->len - 1].elapsed_ns / (MOST_MOMENTS / 2));
    uint32_t last = 0;
    for (uint32_t i = 1; i < moments->len; i++) {
        if (all[i].elapsed_ns >> shift != all[last].elapsed_ns >> shift)
            all[++last] = all[i];
        all[last].heap = MAX(all[last].heap, all[i].heap);
        all[last].resident = MAX(all[last].resident, all[i].resident);
    }
    g_array_set_size(moments, last + 1);
}

void moments_add(GArray *moments, struct moment moment)
{
    if (moments->len > 0 &&
        moment.elapsed_ns < g_array_index(moments, struct moment, moments->len - 1).elapsed_ns)
        return;
    if (moments->len == MOST_MOMENTS)
        thin(moments);
    g_array_append_val(moments, moment);
}
