#include "scan/types/spread.h"

enum { WORD = sizeof(uint64_t), CHUNK_STEP = 16, LEAST_USABLE = 24, PAGE = 4096 };

enum fit spread_fit(const struct spread *spread, uint32_t block, uint64_t request)
{
    uint64_t size = spread->blocks->sizes[block];
    if (!request || request >= size)
        return request && request == size ? FIT_TIGHT : FIT_NONE;
    /* The blocks that are older than a recording come from a walk too. */
    if (!spread->has_usable_sizes && spread->blocks->sites[block])
        return FIT_NONE;
    uint64_t usable = MAX(round_up_to(request + WORD, CHUNK_STEP) - WORD, LEAST_USABLE);
    bool is_mapped = (size + CHUNK_STEP) % PAGE == 0;
    return size == usable || (is_mapped && size < usable + PAGE) ? FIT_TIGHT
           : size == usable + CHUNK_STEP                         ? FIT_LOOSE
                                                                 : FIT_NONE;
}

uint32_t spread_name(struct spread *spread, struct type *type)
{
    const char *name = type_name(type);
    void *id = g_hash_table_lookup(spread->names, name);
    if (name && !id)
        g_hash_table_insert(spread->names, (char *)name,
                            id = GUINT_TO_POINTER(block_types_intern(spread->types, name)));
    return GPOINTER_TO_UINT(id);
}

static uint32_t member_of(struct spread *spread, struct slot *slot)
{
    if (spread->local) {
        g_autofree char *name = g_strjoin(".", spread->local, slot ? slot->name : NULL, NULL);
        return block_types_intern(spread->types, name);
    }
    if (slot && slot->name && !slot->name_memo)
        slot->name_memo = block_types_intern(spread->types, slot->name);
    return slot ? slot->name_memo : 0;
}

void spread_link(struct spread *spread, uint32_t to, struct slot *slot, enum grip grip)
{
    uint32_t member = grip == GRIP_WEAK ? 0 : member_of(spread, slot);
    /* Only a lost cycle is told by its grips. */
    if (member || (spread->may_be_lost && grip))
        block_types_add_grip(spread->types, spread->from, to, member, grip);
}

static bool holds(const struct words *words, uint64_t offset,
                  const struct slot_condition *condition)
{
    const struct members *among = condition->among;
    uint64_t at = offset - condition->before + among->tag_offset, tag = 0;
    uint64_t mask = UINT64_MAX >> (WORD - among->tag_size) * 8;
    if (!words_read(words, at, among->tag_size, &tag))
        return !condition->alternative->has_tag && among->tag_size == WORD &&
               words_is_large(words, at);
    if (condition->alternative->has_tag)
        return tag == (condition->alternative->tag & mask);
    for (size_t i = 0; i < among->count; i++)
        if (among->at[i].has_tag && tag == (among->at[i].tag & mask))
            return false;
    return true;
}

struct slot *spread_live_slot(const struct spread *spread, struct pointer pointer,
                              struct type *type, uint64_t offset)
{
    for (struct slot *slot = slots_at(type, offset); slot; slot = slot->next) {
        size_t held = 0;
        while (held < slot->condition_count &&
               holds(spread->words, pointer.offset, &slot->conditions[held]))
            held++;
        if (held == slot->condition_count)
            return slot;
    }
    return NULL;
}
