#include "symbols/types/slots.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), NEAR_SIZE = 1024, MOST_STEPS = 1024, FARTHEST_COUNT = 32 };

struct descent {
    struct type_table *table;
    GString *name;
    struct slot *found;
    int steps;
};

/* Stands for "no slot" among those that have been worked out. */
static struct slot no_slot;

static bool is_flexible(const struct type *type)
{
    return type->kind == TYPE_ARRAY && type->size <= type->target->size;
}

/* An empty class shares its place with what follows, and padding may be used again. */
static const struct member *member_at(struct type *type, uint64_t offset)
{
    const struct members *members = type_members(type);
    const struct member *best = NULL;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->at[i];
        const struct type *own = member->type;
        bool covers = offset - member->offset + WORD <= own->size || own->is_declaration ||
                      (i + 1 == members->count && type_is_open_ended(type));
        if (member->offset <= offset && covers &&
            (!best || member->offset > best->offset ||
             (member->offset == best->offset && (own->size >= WORD || best->type->size < WORD))))
            best = member;
    }
    /* A declaration ends where the next member starts. */
    for (size_t i = 0; best && best->type->is_declaration && i < members->count; i++)
        if (members->at[i].offset > best->offset && members->at[i].offset <= offset)
            return NULL;
    return best;
}

bool type_is_open_ended(struct type *type)
{
    for (int depth = 0; depth < DEEPEST_TYPE && type->kind == TYPE_STRUCT; depth++) {
        const struct members *members = type_members(type);
        if (!members->count || members->tag_size || library_type_of(type)->is_internal)
            return false;
        type = members->at[members->count - 1].type;
        if (is_flexible(type))
            return true;
    }
    return false;
}

bool type_starts_with(struct type *outer, const struct type *inner, bool as_base_too)
{
    for (int depth = 0; depth < DEEPEST_TYPE && !types_are_alike(outer, inner); depth++) {
        const struct members *members = type_members(outer);
        const struct member *first = NULL;
        for (size_t i = 0; i < members->count; i++) {
            const struct member *member = &members->at[i];
            if (!member->offset && (!first || member->type->size > first->type->size ||
                                    types_are_alike(member->type, inner)))
                first = member;
            if (first && types_are_alike(first->type, inner))
                break;
        }
        if (outer->kind != TYPE_ARRAY && (!first || (first->is_base && !as_base_too)))
            return false;
        outer = first ? type_define(first->type) : type_target(outer);
    }
    return types_are_alike(outer, inner);
}

static bool sounds_like_length(const char *name)
{
    static const char *const parts[] = {"len", "count", "size", "use", "num", "top"};
    g_autofree char *lower = g_ascii_strdown(name ?: "", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(lower, parts[i]))
            return true;
    return g_str_equal(lower, "n") || g_str_equal(lower, "nr");
}

static void list_counts(struct slot *slot, struct type *type, const struct member *pointer)
{
    const struct members *members = type_members(type);
    for (size_t i = 0; i < members->count && slot->count_count < SLOT_MOST_COUNTS; i++) {
        const struct member *member = &members->at[i];
        int64_t distance = (int64_t)(member->offset - pointer->offset);
        if (!distance || ABS(distance) >= FARTHEST_COUNT + WORD || member->type->size > WORD)
            continue;
        bool is_pointer = member->type->kind == TYPE_POINTER &&
                          type_target(member->type) == type_target(pointer->type);
        if (member->type->is_integer || is_pointer)
            slot->counts[slot->count_count++] =
                (struct slot_count){(int32_t)distance, (uint8_t)member->type->size, is_pointer,
                                    sounds_like_length(member->name)};
    }
}

static void add_slot(struct descent *descent, struct slot slot)
{
    slot.name = descent->name->len ? type_table_intern(descent->table, descent->name->str) : NULL;
    slot.next = descent->found;
    descent->found = type_table_allocate(descent->table, sizeof slot);
    *descent->found = slot;
}

static void descend(struct descent *descent, struct type *type, uint64_t offset, struct slot slot);

static void enter(struct descent *descent, struct type *type, const struct member *member,
                  uint64_t offset, struct slot slot)
{
    size_t length = descent->name->len;
    const char *name = member->name;
    /* Rust numbers a tuple's fields so. */
    if (name && g_str_has_prefix(name, "__") && g_ascii_isdigit(name[2]))
        name += 2;
    if (name && !library_type_of(type)->is_internal && !type->is_closure &&
        !g_str_has_prefix(name, "_vptr"))
        g_string_append_printf(descent->name, "%s%s", length ? "." : "", name);
    if (member->type->kind == TYPE_POINTER && !type_members(type)->tag_size)
        list_counts(&slot, type, member);
    descend(descent, member->type, offset - member->offset, slot);
    g_string_truncate(descent->name, length);
}

static void enter_members(struct descent *descent, struct type *type, uint64_t offset,
                          struct slot slot)
{
    const struct members *members = type_members(type);
    if (!members->tag_size) {
        const struct member *member = member_at(type, offset);
        if (member)
            enter(descent, type, member, offset, slot);
    } else if (slot.condition_count < SLOT_MOST_CONDITIONS) {
        struct slot_condition *condition = &slot.conditions[slot.condition_count++];
        for (size_t i = 0; i < members->count; i++) {
            *condition = (struct slot_condition){offset, members, &members->at[i]};
            if (members->at[i].offset <= offset)
                enter(descent, type, &members->at[i], offset, slot);
        }
    }
}

static void descend(struct descent *descent, struct type *type, uint64_t offset, struct slot slot)
{
    type = type_define(type);
    const struct library_type *library = library_type_of(type);
    if (++descent->steps > MOST_STEPS || type->kind == TYPE_NUMBER)
        return;
    if (library->kind == LIBRARY_OWNER || library->kind == LIBRARY_WEAK) {
        slot.hold = library->kind == LIBRARY_OWNER ? SLOT_OWNING : SLOT_WEAK;
        slot.is_array = library->element->kind == TYPE_ARRAY;
    } else if (library->kind) {
        slot.owner = slot.owner ?: type;
        slot.hold = SLOT_OWNING;
        slot.kind = library->kind == LIBRARY_BTREE ? SLOT_BTREE_ROOT : slot.kind;
    }
    slot.type = type;
    if (library->kind > LIBRARY_BTREE) {
        slot.kind = SLOT_CONTAINER;
        slot.inside = offset;
        add_slot(descent, slot);
    } else if (type->kind == TYPE_ARRAY) {
        if (type->target->size)
            descend(descent, type->target, offset % type->target->size, slot);
    } else if (type->kind == TYPE_STRUCT && !type->is_declaration) {
        enter_members(descent, type, offset, slot);
    } else if (type->kind != TYPE_POINTER) {
        slot.kind = SLOT_UNKNOWN;
        add_slot(descent, slot);
    } else if (!offset) {
        slot.kind = slot.kind ?: SLOT_POINTER;
        add_slot(descent, slot);
    }
}

/* The like place in the first element of any array that the offset lies in. */
static uint64_t fold_arrays(struct type *type, uint64_t offset)
{
    uint64_t start = 0;
    for (int depth = 0; depth < DEEPEST_TYPE && offset >= NEAR_SIZE; depth++) {
        const struct member *member = NULL;
        if (type->kind == TYPE_ARRAY && type->target->size) {
            type = type->target;
            offset %= type->size;
        } else if (type->kind == TYPE_STRUCT && !type_members(type)->tag_size &&
                   (member = member_at(type, offset))) {
            type = type_define(member->type);
            start += member->offset;
            offset -= member->offset;
        } else {
            break;
        }
    }
    return start + (type->kind == TYPE_UNION ? 0 : offset);
}

static struct slot *work_out(struct type *type, uint64_t offset)
{
    g_autoptr(GString) name = g_string_new(NULL);
    struct descent descent = {type->table, .name = name};
    descend(&descent, type, offset, (struct slot){0});
    return descent.found ?: &no_slot;
}

struct slot *slots_at(struct type *type, uint64_t offset)
{
    struct slot *slot = NULL;
    uint64_t near_size = MIN(type->size, NEAR_SIZE);
    if (offset < near_size && offset % WORD == 0) {
        if (!type->near_slots)
            type->near_slots = type_table_allocate(type->table, near_size + WORD);
        struct slot **known = &type->near_slots[offset / WORD];
        slot = *known = *known ?: work_out(type, offset);
    } else {
        offset = fold_arrays(type, offset);
        if (!type->far_slots)
            type->far_slots = g_hash_table_new(NULL, NULL);
        slot = g_hash_table_lookup(type->far_slots, GSIZE_TO_POINTER(offset));
        if (!slot)
            g_hash_table_insert(type->far_slots, GSIZE_TO_POINTER(offset),
                                slot = work_out(type, offset));
    }
    return slot == &no_slot ? NULL : slot;
}
