#include "top/readings.h"

#include "base/clock.h"

struct reading {
    uint64_t key, live, allocations;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return mix(hash, text ? g_str_hash(text) : 0);
}

static uint64_t *hash_stacks(const struct profile *profile)
{
    g_autofree uint64_t *frames = g_new0(uint64_t, profile->frames->len);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        frames[id.index] =
            mix_text(mix(1, frame->address), profile_module(profile, frame->module)->path);
    }
    uint64_t *stacks = g_new0(uint64_t, profile->stacks->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        stacks[id.index] = mix(stacks[stack->caller.index], frames[stack->frame.index]);
    }
    return stacks;
}

GArray *readings_take(const struct profile *profile)
{
    g_autofree uint64_t *stacks = hash_stacks(profile);
    GArray *readings =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct reading)), profile->sites->len);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t key =
            mix(stacks[site->stack.index], site->process.index * 2ULL + site->main_thread);
        g_array_index(readings, struct reading, id.index) =
            (struct reading){mix_text(mix_text(key, site->thread), site->call), site->account.live,
                             site->account.allocations};
    }
    return readings;
}

/* Most sites keep their ids, so `by_key` is filled only when one has not. */
static struct reading find_earlier(const GArray *earlier, uint32_t index, uint64_t key,
                                   GHashTable *by_key)
{
    struct reading *all = (struct reading *)earlier->data;
    if (index < earlier->len && all[index].key == key)
        return all[index];
    for (uint32_t i = g_hash_table_size(by_key) ? earlier->len : 1; i < earlier->len; i++)
        g_hash_table_insert(by_key, GSIZE_TO_POINTER(all[i].key), &all[i]);
    const struct reading *found = g_hash_table_lookup(by_key, GSIZE_TO_POINTER(key));
    return found ? *found : (struct reading){0};
}

static double per_second(uint64_t count, uint64_t time_ns)
{
    return time_ns ? (double)count * (double)SECOND_NS / (double)time_ns : 0;
}

GArray *readings_compare(const GArray *latest, const GArray *marked, const GArray *before,
                         uint64_t gap_ns)
{
    g_autoptr(GHashTable) before_by_key = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) marked_by_key = g_hash_table_new(NULL, NULL);
    GArray *changes =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct change)), latest->len);
    for (uint32_t i = 1; i < latest->len; i++) {
        struct reading now = g_array_index(latest, struct reading, i);
        uint64_t earlier = before ? find_earlier(before, i, now.key, before_by_key).allocations : 0;
        g_array_index(changes, struct change, i) = (struct change){
            .growth = (int64_t)(now.live - find_earlier(marked, i, now.key, marked_by_key).live),
            .rate = per_second(now.allocations - MIN(earlier, now.allocations), gap_ns)};
    }
    return changes;
}
