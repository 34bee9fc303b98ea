#include "scan/types/containers.h"

enum {
    WORD = sizeof(uint64_t),
    DEQUE_BUFFER = 512,
    LIBCXX_DEQUE_BUFFER = 4096,
    LIBCXX_DEQUE_LEAST = 16,
    /* The members of libstdc++'s iterators. */
    DEQUE_CURRENT = 0,
    DEQUE_FIRST = WORD,
    DEQUE_ENTRY = 3 * WORD,
    WIDEST_GROUP = 16, /* Of hashbrown's control bytes; or half as many. */
};

/* Fields that the sketch lacks read as this, which fits no block. */
#define UNKNOWN (UINT64_C(1) << 62)

struct container {
    struct spread *spread;
    struct pointer pointer;
    struct slot *slot;
    const struct library_type *library;
    struct type *element;
};

static uint64_t word_at(const struct container *container, uint64_t offset)
{
    uint64_t word = UNKNOWN;
    words_read(container->spread->words,
               container->pointer.offset - container->slot->inside + offset, WORD, &word);
    return word;
}

static uint64_t field(const struct container *container, size_t number)
{
    return word_at(container, container->library->fields[number]);
}

static uint64_t times(uint64_t count, uint64_t size)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(count, size, &product) ? UNKNOWN : MIN(product, UNKNOWN);
}

static bool fits(const struct container *container, uint64_t size)
{
    return !spread_inside(container->spread, container->pointer) &&
           spread_fit(container->spread, container->pointer.block, size);
}

/* A slot's word always leads to the same shape, which therefore it remembers. */
static uint32_t shape_of(const struct container *container, enum form form, uint64_t offset)
{
    uint32_t *memo = &container->slot->memos[0];
    if (!*memo || verdicts_shape(&container->spread->verdicts, *memo)->offset != offset)
        *memo =
            verdicts_intern(&container->spread->verdicts,
                            (struct shape){form, STRENGTH_CONTAINER,
                                           spread_name(container->spread, container->slot->owner),
                                           container->element, offset, container->library});
    return *memo;
}

static bool offer(const struct container *container, uint32_t shape, uint64_t first, uint64_t end)
{
    verdicts_offer(&container->spread->verdicts, container->spread->from,
                   (struct claim_task){container->pointer.block, shape,
                                       (uint32_t)MIN(first, UINT32_MAX),
                                       (uint32_t)MIN(end, UINT32_MAX)});
    return true;
}

static bool offer_bytes(const struct container *container, uint64_t size)
{
    return fits(container, size) && offer(container, shape_of(container, FORM_OPAQUE, 0), 0, 0);
}

/* Of which the bytes from `first` to `end` are in use. */
static bool offer_buffer(const struct container *container, uint64_t size, uint64_t first,
                         uint64_t end)
{
    uint64_t each = container->element->size;
    if (!each || container->element->kind == TYPE_NUMBER)
        return offer_bytes(container, size);
    return first <= size && end <= size && fits(container, size) &&
           offer(container, shape_of(container, FORM_ARRAY, 0), first / each, end / each);
}

uint64_t container_deque_room(const struct library_type *library, const struct type *element)
{
    if (library->kind == LIBRARY_DEQUE)
        return MAX(DEQUE_BUFFER / element->size, 1);
    return MAX(LIBCXX_DEQUE_BUFFER / element->size, LIBCXX_DEQUE_LEAST);
}

/* Counts from the map's first entry. */
static uint64_t deque_position(const struct container *container, uint64_t iterator)
{
    uint64_t entry =
        (word_at(container, iterator + DEQUE_ENTRY) - container->pointer.address) / WORD;
    uint64_t inside =
        word_at(container, iterator + DEQUE_CURRENT) - word_at(container, iterator + DEQUE_FIRST);
    return times(entry, container_deque_room(container->library, container->element)) +
           inside / container->element->size;
}

static bool follow_deque(const struct container *container)
{
    const uint64_t *fields = container->library->fields;
    if (container->slot->inside != fields[0] || !container->element->size)
        return true;
    return fits(container, times(word_at(container, fields[0] + WORD), WORD)) &&
           offer(container, shape_of(container, FORM_DEQUE_MAP, 0),
                 deque_position(container, fields[1]), deque_position(container, fields[2]));
}

static bool follow_libcxx_deque(const struct container *container)
{
    uint64_t at = container->library->fields[0], start = container->pointer.address;
    if (!container->element->size || !fits(container, word_at(container, at + 3 * WORD) - start))
        return false;
    uint64_t first = times((word_at(container, at + WORD) - start) / WORD,
                           container_deque_room(container->library, container->element)) +
                     field(container, 1);
    return offer(container, shape_of(container, FORM_DEQUE_MAP, 0), first,
                 first + word_at(container, container->library->fields[1] + WORD));
}

static bool follow_vec(const struct container *container)
{
    uint64_t each = container->element->size, length = field(container, 1),
             room = field(container, 2);
    uint64_t first = container->library->fields[3] == NO_FIELD ? 0 : field(container, 3);
    if (length > room || first > room)
        return false;
    if (length == room)
        first = 0;
    uint64_t end = first + length > room ? first + length - room : first + length;
    return offer_buffer(container, times(room, each), first * each, end * each);
}

/* Box, Rc and Arc. One that holds a single object reads as that. */
static bool follow_box(struct container *container)
{
    const struct library_type *library = container->library;
    struct spread *spread = container->spread;
    bool is_slice = library->fields[1] != NO_FIELD && !library->has_vtable;
    if (library->has_vtable)
        container->element = typed_modules_implementer(&spread->modules, field(container, 1));
    if (!container->element)
        return true;
    uint64_t alignment = MAX(type_alignment(container->element), library->header ? WORD : 1);
    uint64_t offset = round_up_to(library->header, alignment);
    uint64_t count = is_slice ? field(container, 1) : 1;
    if (!fits(container, round_up_to(offset + times(count, container->element->size), alignment)))
        return false;
    if (is_slice)
        return offer(container, shape_of(container, FORM_ARRAY, offset), 0, count);
    uint32_t *memo = &container->slot->memos[0];
    if (!*memo || verdicts_shape(&spread->verdicts, *memo)->element != container->element)
        *memo = verdicts_intern(&spread->verdicts,
                                (struct shape){FORM_OBJECT, STRENGTH_CONTAINER,
                                               spread_name(spread, container->element),
                                               container->element, .offset = offset});
    return offer(container, *memo, 0, 0);
}

/* The elements lie before the control bytes, the first last. */
static bool follow_swiss_table(const struct container *container)
{
    uint64_t buckets = field(container, 1) + 1, size = times(buckets, container->element->size);
    uint64_t inside = spread_inside(container->spread, container->pointer);
    uint32_t block = container->pointer.block;
    return buckets < UINT32_MAX && inside >= size && inside - size < WIDEST_GROUP &&
           (spread_fit(container->spread, block, inside + buckets + WIDEST_GROUP) ||
            spread_fit(container->spread, block, inside + buckets + WIDEST_GROUP / 2)) &&
           offer(container, shape_of(container, FORM_SWISS_TABLE, inside - size), buckets,
                 field(container, 2));
}

static bool node_fits(const struct spread *spread, uint32_t block, const struct shape *shape)
{
    uint64_t size = shape->offset + shape->element->size;
    if (shape->form == FORM_BTREE_NODE)
        return spread_fit(spread, block, size) || spread_fit(spread, block, size + BTREE_EDGES);
    if (!shape->element->size)
        return spread->blocks->sizes[block] > size;
    uint64_t alignment = MAX(type_alignment(shape->element), WORD);
    /* The key's hash may follow. */
    return spread_fit(spread, block, round_up_to(size, alignment)) ||
           (shape->library->kind == LIBRARY_HASH &&
            spread_fit(spread, block, round_up_to(size + WORD, alignment)));
}

bool container_offer_node(struct spread *spread, struct pointer pointer, uint32_t shape,
                          uint32_t owner)
{
    if (!shape || spread_inside(spread, pointer) ||
        !node_fits(spread, pointer.block, verdicts_shape(&spread->verdicts, shape)))
        return false;
    verdicts_offer(&spread->verdicts, spread->from,
                   (struct claim_task){pointer.block, shape, .first = owner});
    return true;
}

static bool follow_nodes(const struct container *container)
{
    const struct library_type *library = container->library;
    uint64_t inside = container->slot->inside;
    uint32_t owner = container->spread->from;
    if (inside == library->fields[1])
        return fits(container, times(word_at(container, inside + WORD), WORD)) &&
               offer(container, shape_of(container, FORM_BUCKETS, 0), owner, 0);
    if (inside != library->fields[0])
        return true;
    uint64_t offset = round_up_to(library->header, type_alignment(container->element));
    return container_offer_node(container->spread, container->pointer,
                                shape_of(container, FORM_NODE, offset), owner);
}

bool container_follow(struct spread *spread, struct pointer pointer, struct slot *slot)
{
    bool is_btree = slot->kind == SLOT_BTREE_ROOT;
    const struct library_type *library =
        library_type_of(is_btree ? type_target(slot->type) : slot->type);
    if (is_btree != (library->kind == LIBRARY_BTREE_NODE))
        return false;
    struct container container = {spread, pointer, slot, library,
                                  is_btree ? type_target(slot->type)
                                           : type_define(library->element)};
    if (is_btree)
        return container_offer_node(spread, pointer, shape_of(&container, FORM_BTREE_NODE, 0), 0);
    if (library->links)
        return follow_nodes(&container);
    if (library->kind == LIBRARY_DEQUE)
        return follow_deque(&container);
    if (slot->inside != library->fields[0])
        return false;
    switch (library->kind) {
    case LIBRARY_VECTOR:
        return offer_buffer(&container,
                            word_at(&container, library->fields[1] + WORD) - pointer.address, 0,
                            field(&container, 1) - pointer.address);
    case LIBRARY_BITS:
        return offer_bytes(&container, spread->blocks->sizes[pointer.block]);
    case LIBRARY_STRING:
        return offer_bytes(&container, times(field(&container, 1) + 1, library->width));
    case LIBRARY_LIBCXX_STRING:
        return field(&container, 1) % 2 &&
               offer_bytes(&container, times(field(&container, 1) - 1, library->width));
    case LIBRARY_LIBCXX_DEQUE:
        return follow_libcxx_deque(&container);
    case LIBRARY_VEC:
        return follow_vec(&container);
    case LIBRARY_BOX:
        return follow_box(&container);
    case LIBRARY_SWISS_TABLE:
        return follow_swiss_table(&container);
    default:
        return false;
    }
}
