#include "scan/types/contents.h"

#include "scan/types/containers.h"
#include "scan/types/follow.h"

enum {
    WORD = sizeof(uint64_t),
    TASK_BATCH = 32,
    NEARBY_BLOCKS = 1024, /* A batch that lies within so many is in the cache, or soon will be. */
    LONGEST_BACKLOG = 4096,
    DEEPEST_PAUSE = 4,
};

static void follow_tasks(struct spread *spread, const struct task_stack *stack, size_t floor);

/* A large array would leave a task for each element, so it pauses while they are done. */
static void work_off_backlog(struct spread *spread, size_t floor)
{
    if (spread->verdicts.strong.count < floor + LONGEST_BACKLOG || spread->depth == DEEPEST_PAUSE)
        return;
    struct words *paused = spread->words, words = *paused;
    uint32_t from = spread->from;
    spread->words = &words;
    spread->depth++;
    follow_tasks(spread, &spread->verdicts.strong, floor);
    spread->depth--;
    spread->words = paused;
    spread->from = from;
}

static void link_on(struct spread *spread, struct pointer pointer, struct claim_task task)
{
    if (container_offer_node(spread, pointer, task.shape, task.first))
        spread_link(spread, pointer.block, NULL, GRIP_OWNS);
}

static void follow_node(struct spread *spread, const struct shape *shape, struct claim_task task,
                        struct pointer pointer)
{
    uint64_t offset = pointer.offset - shape->offset;
    if (pointer.offset >= shape->library->header) {
        if (offset < shape->element->size)
            follow_pointer(spread, pointer, shape->element, offset);
    } else if (shape->library->links >> pointer.offset / WORD & 1 && pointer.block != task.first) {
        link_on(spread, pointer, task);
    } else {
        spread_link(spread, pointer.block, NULL, GRIP_WEAK);
    }
}

static void follow_deque_map(struct spread *spread, const struct shape *shape,
                             struct claim_task task)
{
    struct shape buffer = *shape;
    buffer.form = shape->element->kind == TYPE_NUMBER ? FORM_OPAQUE : FORM_ARRAY;
    uint32_t id = verdicts_intern(&spread->verdicts, buffer);
    uint64_t room = container_deque_room(shape->library, shape->element);
    /* libstdc++ always has a buffer for the next element. */
    uint64_t end = (uint64_t)task.end + (shape->library->kind == LIBRARY_DEQUE);
    for (struct pointer pointer; words_next(spread->words, &pointer);) {
        uint64_t first = pointer.offset / WORD * room;
        if (first + room <= task.first || first >= end || spread_inside(spread, pointer) ||
            !spread_fit(spread, pointer.block, room * shape->element->size))
            continue;
        verdicts_offer(&spread->verdicts, spread->from,
                       (struct claim_task){pointer.block, id,
                                           (uint32_t)(MAX(task.first, first) - first),
                                           (uint32_t)MIN(task.end - first, room)});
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
    for (struct pointer pointer; vacancies && words_next(spread->words, &pointer);) {
        uint64_t offset = pointer.offset - shape->offset;
        if (offset >= size)
            continue;
        uint64_t bucket = task.first - 1 - offset / each;
        if (!(vacancies[bucket / WORD] >> bucket % WORD & 1))
            follow_pointer(spread, pointer, shape->element, offset % each);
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
    for (struct pointer pointer; words_next(spread->words, &pointer);) {
        uint64_t edge = pointer.offset - shape->element->size;
        if (edge < BTREE_EDGES && (!has_length || edge / WORD <= length))
            link_on(spread, pointer, task);
        for (size_t i = 0; has_length && i < G_N_ELEMENTS(parts); i++) {
            uint64_t offset = pointer.offset - fields[1 + i];
            if (offset < length * parts[i]->size)
                follow_pointer(spread, pointer, parts[i], offset % parts[i]->size);
        }
    }
}

static void follow_storage(struct spread *spread, const struct shape *shape, struct claim_task task)
{
    if (shape->form == FORM_DEQUE_MAP)
        follow_deque_map(spread, shape, task);
    else if (shape->form == FORM_SWISS_TABLE)
        follow_swiss_table(spread, shape, task);
    else if (shape->form == FORM_BTREE_NODE)
        follow_btree_node(spread, shape, task);
    else
        for (struct pointer pointer; words_next(spread->words, &pointer);)
            if (shape->form == FORM_NODE)
                follow_node(spread, shape, task, pointer);
            else if (pointer.block == task.first)
                spread_link(spread, pointer.block, NULL, GRIP_WEAK);
}

static void follow_elements(struct spread *spread, const struct shape *shape,
                            struct claim_task task)
{
    uint64_t size = shape->element->size, filled = 0;
    size_t floor = spread->verdicts.strong.count;
    for (struct pointer pointer; size && words_next(spread->words, &pointer);) {
        if (pointer.offset < shape->offset)
            continue;
        uint64_t offset = pointer.offset - shape->offset;
        if (shape->form == FORM_OBJECT) {
            if (offset < size || type_is_open_ended(shape->element))
                follow_pointer(spread, pointer, shape->element, offset);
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
            follow_pointer(spread, pointer, shape->element, offset % size);
        work_off_backlog(spread, floor);
    }
}

/* Scattered blocks would each wait for memory several times over, so those waits are overlapped. */
static void fetch_ahead(const struct spread *spread, const struct claim_task *tasks, size_t count)
{
    size_t scattered = 0;
    for (size_t i = 1; i < count; i++)
        scattered += tasks[i].block - tasks[i - 1].block + NEARBY_BLOCKS > 2 * NEARBY_BLOCKS;
    if (scattered <= count / 4)
        return;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&spread->verdicts.by_block[tasks[i].block]);
        __builtin_prefetch(&spread->blocks->starts[tasks[i].block]);
        __builtin_prefetch(spread->sketch->bytes->str + spread->sketch->places[tasks[i].block]);
    }
    uint64_t addresses[WORDS_WINDOW];
    uint32_t found[WORDS_WINDOW];
    size_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        struct sketch_cursor cursor = spread_cursor(spread, tasks[i].block);
        struct sketch_word word;
        for (size_t end = asked + WORDS_WINDOW / TASK_BATCH;
             asked < end && sketch_next(&cursor, &word);)
            if (word.is_address && block_table_may_hold(spread->blocks, word.value))
                addresses[asked++] = word.value;
    }
    words_find_all(spread->words, addresses, asked, found);
}

static void follow_task(struct spread *spread, struct claim_task task)
{
    const struct shape *shape = verdicts_shape(&spread->verdicts, task.shape);
    spread->from = task.block;
    words_open(spread->words, spread_cursor(spread, task.block));
    if (shape->form <= FORM_COUNTED)
        follow_elements(spread, shape, task);
    else
        follow_storage(spread, shape, task);
}

static void follow_tasks(struct spread *spread, const struct task_stack *stack, size_t floor)
{
    struct claim_task tasks[TASK_BATCH];
    while (stack->count > floor) {
        size_t count =
            verdicts_take(&spread->verdicts, tasks, MIN(stack->count - floor, TASK_BATCH));
        fetch_ahead(spread, tasks, count);
        for (size_t i = 0; i < count; i++)
            if (!verdicts_is_void(&spread->verdicts, tasks[i]))
                follow_task(spread, tasks[i]);
    }
}

void contents_follow_all(struct spread *spread)
{
    spread->local = NULL;
    while (spread->verdicts.strong.count || spread->verdicts.weak.count) {
        follow_tasks(spread, &spread->verdicts.strong, 0);
        follow_tasks(spread, &spread->verdicts.weak, 0);
    }
}
