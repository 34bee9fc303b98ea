#include "scan/types/follow.h"

#include "scan/types/containers.h"
#include "scan/types/plain_pointers.h"

enum { WORD = sizeof(uint64_t) };

/* Returns the grip. `slot` is that of a std::function, whose functor may lie in it or in a block.
 */
static enum grip follow_functor(struct spread *spread, struct pointer pointer, struct slot **slot)
{
    const struct library_type *library = library_type_of((*slot)->type);
    uint64_t inside = (*slot)->inside - library->fields[0], manager = 0;
    words_read(spread->words, pointer.offset - (*slot)->inside + library->fields[1], WORD,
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
        &spread->verdicts, spread->from,
        (struct claim_task){pointer.block, .shape = verdicts_intern(&spread->verdicts, shape)});
    return GRIP_OWNS;
}

void follow_pointer(struct spread *spread, struct pointer pointer, struct type *type,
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
