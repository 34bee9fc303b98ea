#include "scan/types/spread.h"

#include "scan/types/containers.h"
#include "scan/types/nodes.h"
#include "scan/types/plain_pointers.h"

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
               holds(&spread->words, pointer.offset, &slot->conditions[held]))
            held++;
        if (held == slot->condition_count)
            return slot;
    }
    return NULL;
}

/* Returns the grip. `slot` is that of a std::function, whose functor may lie in it or in a block.
 */
static enum grip follow_functor(struct spread *spread, struct pointer pointer, struct slot **slot)
{
    const struct library_type *library = library_type_of((*slot)->type);
    uint64_t inside = (*slot)->inside - library->fields[0], manager = 0;
    words_read(&spread->words, pointer.offset - (*slot)->inside + library->fields[1], WORD,
               &manager);
    struct type *functor = manager ? typed_modules_functor(&spread->modules, manager) : NULL;
    *slot = NULL;
    if (!functor || !functor->size)
        return GRIP_UNKNOWN;
    if (library_is_small_functor(functor)) {
        *slot = inside < functor->size ? spread_live_slot(spread, pointer, functor, inside) : NULL;
        return GRIP_UNKNOWN;
    }
    if (inside || spread_inside(spread, pointer) ||
        !spread_fit(spread, pointer.block, functor->size))
        return GRIP_UNKNOWN;
    struct shape shape = {FORM_OBJECT, STRENGTH_CONTAINER, spread_name(spread, functor),
                          .element = functor};
    verdicts_offer(
        &spread->verdicts,
        (struct claim_task){pointer.block, .shape = verdicts_intern(&spread->verdicts, shape)});
    return GRIP_OWNS;
}

void spread_follow(struct spread *spread, struct pointer pointer, struct type *type,
                   uint64_t offset)
{
    struct slot *named =
        pointer.block == spread->from ? NULL : spread_live_slot(spread, pointer, type, offset);
    struct slot *slot = named;
    if (!named)
        return;
    enum grip grip = GRIP_UNKNOWN;
    if (slot->kind == SLOT_CONTAINER && slot->type->library->kind == LIBRARY_FUNCTION)
        grip = follow_functor(spread, pointer, &slot);
    if (slot && slot->kind == SLOT_POINTER) {
        grip = slot->hold == SLOT_OWNING ? GRIP_OWNS
               : slot->hold == SLOT_WEAK ? GRIP_WEAK
                                         : GRIP_PLAIN;
        if (grip != GRIP_WEAK)
            plain_pointer_follow(spread, pointer, slot);
    } else if (slot && slot->kind != SLOT_UNKNOWN) {
        grip = container_follow(spread, pointer, slot) ? GRIP_OWNS : GRIP_UNKNOWN;
    }
    spread_link(spread, pointer.block, named, grip);
    if (grip != GRIP_WEAK)
        verdicts_reach(&spread->verdicts, pointer.block);
}

static void follow_elements(struct spread *spread, const struct shape *shape,
                            struct claim_task task)
{
    uint64_t size = shape->element->size, filled = 0;
    for (struct pointer pointer; size && words_next(&spread->words, &pointer);) {
        if (pointer.offset < shape->offset)
            continue;
        uint64_t offset = pointer.offset - shape->offset;
        if (shape->form == FORM_OBJECT) {
            if (offset < size || type_is_open_ended(shape->element))
                spread_follow(spread, pointer, shape->element, offset);
            continue;
        }
        uint64_t index = offset / size;
        bool is_used = task.first <= task.end ? index >= task.first && index < task.end
                                              : index >= task.first || index < task.end;
        /* With gaps it is a hash table, whose count does not say where it ends. */
        if (shape->form == FORM_COUNTED) {
            filled += index == filled && index < task.first;
            is_used = index < task.first || (index < task.end && filled < task.first);
        }
        if (is_used)
            spread_follow(spread, pointer, shape->element, offset % size);
    }
}

void spread_on(struct spread *spread)
{
    spread->local = NULL;
    for (struct claim_task task; verdicts_next(&spread->verdicts, &task);) {
        const struct shape *shape = verdicts_shape(&spread->verdicts, task.shape);
        spread->from = task.block;
        words_open(&spread->words, spread->blocks, spread_cursor(spread, task.block));
        uint64_t offers = spread->verdicts.offers;
        if (shape->form <= FORM_COUNTED)
            follow_elements(spread, shape, task);
        else
            node_follow(spread, shape, task);
        spread->verdicts.by_block[task.block].has_spread |= spread->verdicts.offers != offers;
    }
}
