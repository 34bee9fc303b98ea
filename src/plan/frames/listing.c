#include "plan/frames/listing.h"

enum { FUNCTION_ALIGNMENT = 8, MOST_DOUBT = 2 };

static void decode_stretches(struct listing *listing, const struct stretch *stretches, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += stretches[i].size;
    /* Only the pages that are used cost anything. */
    listing->lines = g_new(struct line, size / listing->cpu->least_size + 2 * count + 1);
    listing->lines[listing->count++] = (struct line){0};
    void *decoder = listing->cpu->create(size);
    if (!decoder)
        return;
    for (const struct stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        for (uint32_t at = 0; at < stretch->size;) {
            struct line *line = &listing->lines[listing->count++];
            *line = (struct line){listing->cpu->decode(decoder, stretch->code, stretch->size, at),
                                  .address = stretch->address + at};
            at += line->instruction.size;
        }
        listing->lines[listing->count++] =
            (struct line){.address = stretch->address + stretch->size};
    }
    listing->cpu->destroy(decoder);
}

static uint32_t target_address(const struct line *line)
{
    return line->address + (uint32_t)line->instruction.offset;
}

static uint32_t find_target(const struct listing *listing, uint32_t from)
{
    const struct line *lines = listing->lines;
    uint32_t address = target_address(&lines[from]);
    /* It is no more lines away than bytes, but for the ends of stretches. */
    int64_t reach = from + 2 * (int64_t)lines[from].instruction.offset;
    uint32_t low = CLAMP(reach, 0, from), high = CLAMP(reach + 1, from + 1, listing->count);
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(lines[middle].address <= address ? &low : &high) = middle;
    }
    return lines[low].address == address && lines[low].instruction.size ? low : 0;
}

static void link_lines(struct listing *listing)
{
    for (uint32_t i = 0; i < listing->count; i++) {
        struct line *line = &listing->lines[i];
        enum frame_flow flow = line->instruction.flow;
        if (flow == FLOW_JUMP || flow == FLOW_BRANCH ||
            (flow == FLOW_CALL && line->instruction.offset))
            line->target = find_target(listing, i);
        if (line->target && flow == FLOW_CALL)
            listing->lines[line->target].is_called = true;
        else if (line->target)
            listing->lines[line->target].is_label = true;
    }
}

/* SEQUEL_SUSPECT here means that this very call seems not to return. */
static enum sequel judge_sequel(const struct listing *listing, const struct line *call)
{
    const struct line *next = call + 1;
    while (next->instruction.flow == FLOW_PADDING && !next->is_called && !next->is_label)
        next++;
    if (next->is_called || !next->instruction.size)
        return SEQUEL_NONE;
    if (next->is_label)
        return SEQUEL_SHARED;
    if (next->instruction.flow == FLOW_TRAP)
        return SEQUEL_SUSPECT;
    uint32_t padding = next->address - call[1].address;
    if (!padding || next->address % FUNCTION_ALIGNMENT)
        return SEQUEL_PLAIN;
    /* Unoptimised code has single nops anywhere. */
    return padding > listing->cpu->least_size ? SEQUEL_SUSPECT : SEQUEL_PLAIN;
}

/* A callee is suspect if one call of it seems not to return, or if nearly all end at labels. */
static void judge_calls(struct listing *listing)
{
    static const int weights[] = {[SEQUEL_PLAIN] = -4, [SEQUEL_SHARED] = 1};
    g_autoptr(GHashTable) doubts = g_hash_table_new(NULL, NULL);
    struct line *end = listing->lines + listing->count;
    for (struct line *line = listing->lines; line < end; line++) {
        if (line->instruction.flow != FLOW_CALL)
            continue;
        line->sequel = judge_sequel(listing, line);
        gpointer callee = GUINT_TO_POINTER(target_address(line));
        int doubt = GPOINTER_TO_INT(g_hash_table_lookup(doubts, callee));
        if (line->instruction.offset && doubt != INT_MAX)
            g_hash_table_insert(doubts, callee,
                                GINT_TO_POINTER(line->sequel >= SEQUEL_SUSPECT
                                                    ? INT_MAX
                                                    : doubt + weights[line->sequel]));
    }
    for (struct line *line = listing->lines; line < end; line++)
        if (line->instruction.flow == FLOW_CALL && line->sequel < SEQUEL_SUSPECT &&
            GPOINTER_TO_INT(g_hash_table_lookup(doubts, GUINT_TO_POINTER(target_address(line)))) >
                MOST_DOUBT)
            line->sequel = SEQUEL_SUSPECT;
}

void listing_init(struct listing *listing, const struct frame_cpu *cpu,
                  const struct stretch *stretches, size_t count)
{
    *listing = (struct listing){.cpu = cpu};
    decode_stretches(listing, stretches, count);
    link_lines(listing);
    judge_calls(listing);
}

void listing_deinit(struct listing *listing)
{
    g_clear_pointer(&listing->lines, g_free);
}
