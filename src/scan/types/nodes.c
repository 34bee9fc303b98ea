#include "scan/types/nodes.h"

#include "scan/types/containers.h"

enum { WORD = sizeof(uint64_t), BTREE_ROOM = 11, BTREE_EDGES = (BTREE_ROOM + 1) * WORD };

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

bool node_offer(struct spread *spread, struct pointer pointer, uint32_t shape, uint32_t owner)
{
    if (!shape || spread_inside(spread, pointer) ||
        !node_fits(spread, pointer.block, verdicts_shape(&spread->verdicts, shape)))
        return false;
    verdicts_offer(&spread->verdicts, (struct claim_task){pointer.block, shape, .first = owner});
    return true;
}

static void link_on(struct spread *spread, struct pointer pointer, struct claim_task task)
{
    if (node_offer(spread, pointer, task.shape, task.first))
        spread_link(spread, pointer.block, NULL, GRIP_OWNS);
}

static void follow_node(struct spread *spread, const struct shape *shape, struct claim_task task,
                        struct pointer pointer)
{
    uint64_t offset = pointer.offset - shape->offset;
    if (pointer.offset >= shape->library->header) {
        if (offset < shape->element->size)
            spread_follow(spread, pointer, shape->element, offset);
    } else if (shape->library->links >> pointer.offset / WORD & 1 && pointer.block != task.first) {
        link_on(spread, pointer, task);
    } else {
        spread_link(spread, pointer.block, NULL, GRIP_WEAK);
    }
}

static void follow_deque_map(struct spread *spread, const struct shape *shape,
                             struct claim_task task)
{
    /* Where libc++'s elements start is not worked out. */
    bool is_read = shape->library->kind == LIBRARY_DEQUE && shape->element->size;
    struct shape buffer = *shape;
    buffer.form = is_read && shape->element->kind != TYPE_NUMBER ? FORM_ARRAY : FORM_OPAQUE;
    uint32_t id = verdicts_intern(&spread->verdicts, buffer);
    uint64_t size = container_deque_buffer(shape->element);
    for (struct pointer pointer; words_next(&spread->words, &pointer);) {
        uint64_t entry = pointer.offset / WORD;
        if (entry < task.first || entry >= task.end || spread_inside(spread, pointer) ||
            (is_read && !spread_fit(spread, pointer.block, size)))
            continue;
        verdicts_offer(&spread->verdicts,
                       (struct claim_task){pointer.block, id, 0,
                                           is_read ? (uint32_t)(size / shape->element->size) : 0});
        spread_link(spread, pointer.block, NULL, GRIP_OWNS);
    }
}

/* A bit for each bucket, for g_free(); or NULL unless they agree with the count of full ones. */
static uint8_t *read_vacancies(const struct spread *spread, struct claim_task task, uint64_t start)
{
    uint64_t buckets = task.first, full = buckets;
    g_autofree uint8_t *vacancies = g_malloc0(buckets / WORD + 1);
    struct sketch_cursor cursor = spread_cursor(spread, task.block);
    for (struct sketch_word word; sketch_next(&cursor, &word) && word.offset < start + buckets;) {
        if (word.offset < start)
            continue;
        uint8_t bits = word.vacancies & ((1U << MIN(buckets, WORD)) - 1);
        vacancies[(word.offset - start) / WORD] = bits;
        full -= (uint64_t)__builtin_popcount(bits);
    }
    return full == task.end ? g_steal_pointer(&vacancies) : NULL;
}

static void follow_swiss_table(struct spread *spread, const struct shape *shape,
                               struct claim_task task)
{
    uint64_t each = shape->element->size, size = task.first * each;
    g_autofree uint8_t *vacancies = read_vacancies(spread, task, shape->offset + size);
    for (struct pointer pointer; vacancies && words_next(&spread->words, &pointer);) {
        uint64_t offset = pointer.offset - shape->offset;
        if (offset >= size)
            continue;
        uint64_t bucket = task.first - 1 - offset / each;
        if (!(vacancies[bucket / WORD] >> bucket % WORD & 1))
            spread_follow(spread, pointer, shape->element, offset % each);
    }
}

static bool read_btree_length(const struct spread *spread, uint32_t block, uint64_t at,
                              uint64_t *length)
{
    struct sketch_cursor cursor = spread_cursor(spread, block);
    for (struct sketch_word word; sketch_next(&cursor, &word) && word.offset <= at;) {
        if (at + sizeof(uint16_t) <= word.offset + word.known) {
            *length = (uint16_t)(word.value >> at % WORD * 8);
            return *length <= BTREE_ROOM;
        }
    }
    return false;
}

static void follow_btree_node(struct spread *spread, const struct shape *shape,
                              struct claim_task task)
{
    const uint64_t *fields = shape->library->fields;
    struct type *parts[] = {shape->library->element, type_argument(shape->element, 1)};
    uint64_t length = 0;
    /* Without it, an edge that is left over can still lead only to a node of the same kind. */
    bool has_length = read_btree_length(spread, task.block, fields[0], &length);
    for (struct pointer pointer; words_next(&spread->words, &pointer);) {
        uint64_t edge = pointer.offset - shape->element->size;
        if (edge < BTREE_EDGES && (!has_length || edge / WORD <= length))
            link_on(spread, pointer, task);
        for (size_t i = 0; has_length && i < G_N_ELEMENTS(parts); i++) {
            uint64_t offset = pointer.offset - fields[1 + i];
            if (offset < length * parts[i]->size)
                spread_follow(spread, pointer, parts[i], offset % parts[i]->size);
        }
    }
}

void node_follow(struct spread *spread, const struct shape *shape, struct claim_task task)
{
    if (shape->form == FORM_DEQUE_MAP)
        follow_deque_map(spread, shape, task);
    else if (shape->form == FORM_SWISS_TABLE)
        follow_swiss_table(spread, shape, task);
    else if (shape->form == FORM_BTREE_NODE)
        follow_btree_node(spread, shape, task);
    else
        for (struct pointer pointer; words_next(&spread->words, &pointer);)
            if (shape->form == FORM_NODE)
                follow_node(spread, shape, task, pointer);
            else if (pointer.block == task.first)
                spread_link(spread, pointer.block, NULL, GRIP_WEAK);
}
