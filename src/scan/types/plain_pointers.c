#include "scan/types/plain_pointers.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_WORDS_CHECKED = 64,
    SHORTEST_UNCOUNTED = 16, /* Fewer may be a larger struct that starts with the element. */
    LARGEST_STRUCT = 1024,   /* A larger block of numbers may have leftovers in it. */
};

/* The shapes that a slot can claim, by their place among its memos. */
enum reading { AS_OBJECT, AS_PREFIX, AS_ARRAY, AS_GUESS, AS_NEW_ARRAY, AS_FOUND };

struct lead {
    struct spread *spread;
    struct pointer pointer;
    struct slot *slot;
    struct type *type;
    uint64_t size; /* The block's. */
};

static bool is_record(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

static struct shape shape_for(const struct lead *lead, enum reading reading)
{
    struct shape shape = {FORM_OBJECT, STRENGTH_POINTER, .element = lead->type};
    const char *name = type_name(lead->type);
    if (reading == AS_PREFIX) {
        shape.strength = STRENGTH_PREFIX;
    } else if (reading == AS_OBJECT || reading == AS_FOUND) {
        shape.strength = reading == AS_FOUND ? STRENGTH_PREFIX : STRENGTH_POINTER;
        shape.name = spread_name(lead->spread, lead->type);
    } else {
        g_autofree char *plural = name ? g_strconcat(name, "[]", NULL) : NULL;
        shape.form = FORM_COUNTED;
        shape.name = block_types_intern(lead->spread->types, plural);
        shape.offset = reading == AS_NEW_ARRAY ? spread_inside(lead->spread, lead->pointer) : 0;
    }
    /* It may point to a member, or be a view of raw storage. */
    if (reading == AS_GUESS || (!is_record(lead->type) && lead->slot->hold != SLOT_OWNING &&
                                (reading == AS_OBJECT || lead->type->kind == TYPE_NUMBER)))
        shape.strength = STRENGTH_GUESS;
    if (lead->type->kind == TYPE_NUMBER)
        shape.form = FORM_OPAQUE;
    return shape;
}

static void offer(const struct lead *lead, enum reading reading, uint64_t used, uint64_t count)
{
    uint32_t *shape = &lead->slot->memos[reading];
    if (!*shape)
        *shape = verdicts_intern(&lead->spread->verdicts, shape_for(lead, reading));
    verdicts_offer(&lead->spread->verdicts, lead->spread->from,
                   (struct claim_task){lead->pointer.block, *shape, (uint32_t)MIN(used, UINT32_MAX),
                                       (uint32_t)MIN(count, UINT32_MAX)});
}

/* Whether the block's first `size` bytes have pointers only where the type has, and no numbers
 * there. */
static bool looks_right(const struct lead *lead, uint64_t size)
{
    struct sketch_cursor cursor = spread_cursor(lead->spread, lead->pointer.block);
    struct sketch_word word;
    for (int i = 0; i < MOST_WORDS_CHECKED && sketch_next(&cursor, &word) && word.offset < size;
         i++) {
        const struct slot *slot = slots_at(lead->type, word.offset % lead->type->size);
        bool is_null = word.known == WORD && !word.value;
        if (slot
                ? slot->kind == SLOT_POINTER && !slot->condition_count && !word.is_address &&
                      !is_null
                : word.is_address && block_table_find(lead->spread->blocks, word.value) != NO_BLOCK)
            return false;
    }
    return true;
}

static bool has_room_for(const struct lead *lead, uint64_t count, uint64_t header)
{
    return count <= lead->size / lead->type->size &&
           spread_fit(lead->spread, lead->pointer.block, header + count * lead->type->size);
}

/* By the numbers beside the pointer. Returns zero if none fits the block. */
static uint64_t find_count(const struct lead *lead, uint64_t header, uint64_t *used)
{
    uint64_t count = 0, shorter = UINT64_MAX, fitting = 0, number = 0;
    for (size_t i = 0; i < lead->slot->count_count; i++) {
        struct slot_count field = lead->slot->counts[i];
        if (field.is_pointer ||
            !words_read(lead->spread->words, lead->pointer.offset + field.distance, field.size,
                        &number))
            continue;
        if (number && has_room_for(lead, number, header)) {
            count = count ? MIN(count, number) : number;
            fitting++;
        } else if (field.is_length && number < lead->size / lead->type->size) {
            shorter = shorter == UINT64_MAX ? number : MAX(shorter, number);
        }
    }
    *used = fitting == 1 ? MIN(shorter, count) : count;
    return count;
}

/* Whether a pointer beside it marks the end of the block. Which elements are in use is known only
 * if there is just one more, as in a vector. */
static bool has_end_pointer(const struct lead *lead, uint64_t *used)
{
    size_t count = 0, ends = 0;
    uint64_t least = lead->size, address = 0;
    for (size_t i = 0; i < lead->slot->count_count; i++) {
        struct slot_count field = lead->slot->counts[i];
        if (!field.is_pointer ||
            !words_read(lead->spread->words, lead->pointer.offset + field.distance, WORD, &address))
            continue;
        uint64_t size = address - lead->pointer.address;
        count++;
        least = MIN(least, size);
        ends += size > lead->type->size && size % lead->type->size == 0 &&
                has_room_for(lead, size / lead->type->size, 0);
    }
    *used = count == 2 ? least / lead->type->size : 0;
    return ends > 0;
}

/* As the header of a pool's chunk has, which is followed by anything. */
static bool has_link_to_itself(struct type *type)
{
    const struct members *members = type_members(type);
    for (size_t i = 0; i < members->count; i++)
        if (members->at[i].type->kind == TYPE_POINTER &&
            types_are_alike(type_target(members->at[i].type), type))
            return true;
    return false;
}

/* `new T[n]` keeps n before the elements if they have a destructor. */
static void follow_new_array(const struct lead *lead, uint64_t header)
{
    if (lead->type->kind != TYPE_STRUCT || header != MAX(type_alignment(lead->type), WORD))
        return;
    struct sketch_cursor cursor = spread_cursor(lead->spread, lead->pointer.block);
    struct sketch_word word = {0};
    bool has_words = false;
    while (sketch_next(&cursor, &word) && (has_words = true) && word.offset < header - WORD) {
    }
    uint64_t used = 0;
    uint64_t count = has_words              ? word.value
                     : lead->slot->is_array ? (lead->size - header) / lead->type->size
                                            : find_count(lead, header, &used);
    /* One could be a member that follows a count of references. */
    if ((!has_words || (word.offset == header - WORD && word.known == WORD)) &&
        count > !lead->slot->is_array && has_room_for(lead, count, header))
        offer(lead, AS_NEW_ARRAY, count, count);
}

/* Of a block that is too large for one. */
static void follow_to_larger(const struct lead *lead)
{
    struct type *type = lead->type;
    uint64_t room = lead->size / type->size, used = 0, count = find_count(lead, 0, &used);
    if (count > 1 &&
        (!is_record(type) || count >= SHORTEST_UNCOUNTED || looks_right(lead, used * type->size))) {
        offer(lead, AS_ARRAY, used, count);
    } else if (has_end_pointer(lead, &used)) {
        offer(lead, AS_ARRAY, used, used);
    } else if (lead->slot->is_array) {
        offer(lead, AS_ARRAY, room, room);
    } else if (!is_record(type)) {
        if (has_room_for(lead, room, 0) &&
            ((type->kind == TYPE_NUMBER && lead->size > LARGEST_STRUCT) ||
             looks_right(lead, room * type->size)))
            offer(lead, AS_GUESS, room, room);
    } else if (looks_right(lead, type->size)) {
        /* A variable's count is often a constant, whereas a struct would have it as a member. */
        bool is_array = lead->spread->from >= lead->spread->blocks->count &&
                        room >= SHORTEST_UNCOUNTED && has_room_for(lead, room, 0) &&
                        !has_link_to_itself(type) && looks_right(lead, room * type->size);
        offer(lead, is_array ? AS_GUESS : AS_PREFIX, room, room);
    }
}

void plain_pointer_follow(struct spread *spread, struct pointer pointer, struct slot *slot)
{
    uint64_t inside = spread_inside(spread, pointer);
    const struct shape *known = verdicts_shape_of(&spread->verdicts, pointer.block);
    if (inside > 2 * WORD || known->strength == STRENGTH_CONTAINER ||
        (inside && known->strength >= STRENGTH_POINTER))
        return;
    struct lead lead = {spread, pointer, slot, type_define(type_target(slot->type)),
                        spread->blocks->sizes[pointer.block]};
    uint64_t size = lead.type->size;
    if (!size)
        return;
    enum fit fit = spread_fit(spread, pointer.block, size);
    /* The least chunk has room for several small elements. */
    bool is_one = !slot->is_array && (slot->hold == SLOT_OWNING ? fit != FIT_NONE
                                      : is_record(lead.type)    ? fit == FIT_TIGHT
                                                                : size == lead.size && size > 1);
    uint64_t used = 0;
    if (inside) {
        follow_new_array(&lead, inside);
    } else if (is_one && (lead.size < 2 * size || find_count(&lead, 0, &used) < 2)) {
        offer(&lead, AS_OBJECT, 0, 0);
    } else if (size <= lead.size && known->strength <= STRENGTH_POINTER) {
        if (!type_is_open_ended(lead.type))
            follow_to_larger(&lead);
        else if (looks_right(&lead, size))
            offer(&lead, AS_OBJECT, 0, 0);
    }
}

static bool could_be_object(const struct lead *lead)
{
    const struct shape *known = verdicts_shape_of(&lead->spread->verdicts, lead->pointer.block);
    if (spread_inside(lead->spread, lead->pointer) ||
        !spread_fit(lead->spread, lead->pointer.block, lead->type->size))
        return false;
    return known->strength >= STRENGTH_POINTER
               ? known->form == FORM_OBJECT && types_are_alike(known->element, lead->type)
               : looks_right(lead, lead->type->size);
}

void plain_pointer_search(struct spread *spread, const GArray *words, struct slot *slot)
{
    struct lead lead = {spread, .slot = slot, type_define(type_target(slot->type))};
    struct pointer found = {.block = NO_BLOCK};
    for (guint i = 0; is_record(lead.type) && i < words->len; i++) {
        uint64_t word = g_array_index(words, uint64_t, i);
        lead.pointer = (struct pointer){0, word, block_table_find(spread->blocks, word)};
        if (lead.pointer.block == NO_BLOCK || lead.pointer.block == found.block ||
            !could_be_object(&lead))
            continue;
        if (found.block != NO_BLOCK)
            return;
        found = lead.pointer;
    }
    if (found.block == NO_BLOCK)
        return;
    lead.pointer = found;
    offer(&lead, AS_FOUND, 0, 0);
    spread_link(spread, found.block, slot, GRIP_OWNS);
}
