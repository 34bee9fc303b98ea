#include "scan/types/verdicts.h"

#include "base/copy.h"
#include "scan/graph/large_array.h"
#include "symbols/types/slots.h"

#include <string.h>

enum { MOST_SHAPES = 1 << 24, FIRST_ROOM = 1024 };

static guint shape_hash(const void *data)
{
    const struct shape *shape = data;
    return g_direct_hash(shape->element) / 16 + shape->name * 31 + shape->strength;
}

static gboolean shapes_are_equal(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct shape)) == 0;
}

void verdicts_init(struct verdicts *verdicts, uint32_t count, const uint32_t *has_words)
{
    *verdicts = (struct verdicts){
        count, LARGE_NEW(struct claim, (size_t)count + 1), g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new(shape_hash, shapes_are_equal), .has_words = has_words};
    g_ptr_array_add(verdicts->shapes, g_new0(struct shape, 1));
}

void verdicts_deinit(struct verdicts *verdicts)
{
    g_free(verdicts->by_block);
    g_clear_pointer(&verdicts->ids, g_hash_table_unref);
    g_clear_pointer(&verdicts->shapes, g_ptr_array_unref);
    g_free(verdicts->strong.at);
    g_free(verdicts->weak.at);
    *verdicts = (struct verdicts){0};
}

uint32_t verdicts_intern(struct verdicts *verdicts, struct shape shape)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(verdicts->ids, &shape));
    if (id || verdicts->shapes->len == MOST_SHAPES)
        return id;
    id = verdicts->shapes->len;
    g_ptr_array_add(verdicts->shapes, copy_of(&shape, sizeof shape));
    g_hash_table_insert(verdicts->ids, verdicts->shapes->pdata[id], GUINT_TO_POINTER(id));
    return id;
}

static void take_up(struct verdicts *verdicts, struct claim_task task)
{
    struct claim *claim = &verdicts->by_block[task.block];
    claim->shape = task.shape;
    claim->is_reached = true;
    const struct shape *shape = verdicts_shape(verdicts, task.shape);
    if (shape->form == FORM_OPAQUE || !verdicts->has_words[task.block])
        return;
    struct task_stack *stack =
        shape->strength >= STRENGTH_POINTER ? &verdicts->strong : &verdicts->weak;
    if (stack->count == stack->room) {
        stack->room = stack->room * 2 + FIRST_ROOM;
        stack->at = g_renew(struct claim_task, stack->at, stack->room);
    }
    stack->at[stack->count++] = task;
}

void verdicts_presume(struct verdicts *verdicts, uint32_t block, uint32_t shape)
{
    if (!verdicts->by_block[block].is_fixed)
        verdicts->by_block[block].shape = shape;
}

void verdicts_reach(struct verdicts *verdicts, uint32_t block)
{
    struct claim claim = verdicts->by_block[block];
    if (!claim.is_reached && claim.shape &&
        (!claim.is_fixed || verdicts_shape(verdicts, claim.shape)->strength == STRENGTH_VTABLE))
        take_up(verdicts, (struct claim_task){block, .shape = claim.shape});
}

/* Whether all that `inner` says of a block is also true if it is an `outer`. */
static bool includes(const struct shape *outer, const struct shape *inner, bool as_base_too)
{
    return outer->element && inner->element && outer->offset == inner->offset &&
           inner->form == FORM_OBJECT && outer->form <= FORM_COUNTED &&
           type_starts_with(outer->element, inner->element, as_base_too);
}

static bool encloses(const struct shape *outer, const struct shape *inner)
{
    /* A vtable is never that of a base class. */
    return outer->strength >= MIN(inner->strength, STRENGTH_POINTER) &&
           includes(outer, inner, inner->strength != STRENGTH_VTABLE) &&
           !types_are_alike(outer->element, inner->element);
}

static uint32_t settle(struct verdicts *verdicts, uint32_t old_id, uint32_t new_id)
{
    const struct shape *old = verdicts_shape(verdicts, old_id),
                       *new = verdicts_shape(verdicts, new_id);
    if (old->strength > new->strength &&new->strength < STRENGTH_POINTER)
        return old_id;
    if (encloses(old, new))
        return old_id;
    if (encloses(new, old) || new->strength > old->strength)
        return new_id;
    if (old->strength > new->strength || (old->name && old->name == new->name) ||
        includes(old, new, true))
        return old_id;
    return verdicts_intern(verdicts, (struct shape){FORM_OPAQUE, .strength = old->strength});
}

void verdicts_offer(struct verdicts *verdicts, uint32_t from, struct claim_task task)
{
    struct claim *claim = &verdicts->by_block[task.block];
    uint32_t verdict = !claim->shape || claim->shape == task.shape ? task.shape
                       : claim->is_fixed                           ? claim->shape
                                         : settle(verdicts, claim->shape, task.shape);
    if (verdict == claim->shape && (claim->is_reached || verdict != task.shape))
        return;
    if (claim->has_spread && !includes(verdicts_shape(verdicts, verdict),
                                       verdicts_shape(verdicts, claim->shape), true)) {
        claim->was_overturned = true;
        verdicts->needs_another_round = true;
    }
    task.shape = verdict;
    if (from < verdicts->count)
        verdicts->by_block[from].has_spread = true;
    take_up(verdicts, task);
}

size_t verdicts_take(struct verdicts *verdicts, struct claim_task *tasks, size_t most)
{
    struct task_stack *stack = verdicts->strong.count ? &verdicts->strong : &verdicts->weak;
    size_t count = 0;
    while (count < most && stack->count)
        tasks[count++] = stack->at[--stack->count];
    return count;
}

void verdicts_start_over(struct verdicts *verdicts)
{
    for (struct claim *claim = verdicts->by_block; claim < verdicts->by_block + verdicts->count;
         claim++) {
        bool stays = claim->is_fixed || claim->was_overturned;
        *claim = (struct claim){stays ? claim->shape : 0, .is_fixed = stays};
    }
    verdicts->needs_another_round = false;
}
