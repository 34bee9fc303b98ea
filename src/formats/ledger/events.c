#include "formats/ledger/events.h"

#include "base/copy.h"
#include "base/reader.h"
#include "ledger/event_layout.h"
#include "profile/event.h"

#include <fcntl.h>
#include <unistd.h>

#define CALL_NAME(name, text) text,
static const char *const call_names[] = {LEDGER_CALLS(CALL_NAME) LEDGER_EVENT_CALLS(CALL_NAME)};

struct stream {
    struct process_id process;
    uint64_t start_ns, first_segment;
    bool ended;     /* Otherwise it may name sites that are newer than the profile. */
    GArray *stacks; /* uint32_t, by site. */
};

struct ledger_events {
    struct event_source source;
    int fd;
    uint64_t start_ns;
    GArray *streams;
    const char *calls[LEDGER_EVENT_CALL_COUNT]; /* Interned. */
};

struct record {
    unsigned call, flags;
    uint64_t thread, time_ns, site, old, old_size, block, size;
};

struct cursor {
    const struct stream *stream;
    uint64_t next_segment, least_offset;
    uint8_t *segment;
    struct reader reader;
    uint64_t address;
    struct record record; /* The next to be visited; before the first, it has only a time. */
    bool started;
};

struct visit {
    const struct ledger_events *events;
    event_visitor *visitor;
    void *context;
    uint64_t budget; /* Bounds the work on segments that overlap. */
    bool damaged, stopped;
};

static void cursor_destroy(void *cursor)
{
    g_free(((struct cursor *)cursor)->segment);
    g_free(cursor);
}

/* An image claims its chunks in rising order, so a link that leads back is damaged. */
static bool load_segment(struct visit *visit, struct cursor *cursor)
{
    uint64_t offset = cursor->next_segment;
    struct ledger_event_segment header;
    int fd = visit->events->fd;
    if (offset < cursor->least_offset || offset > INT64_MAX / 2 ||
        pread(fd, &header, sizeof header, (off_t)offset) != sizeof header)
        return false;
    /* Pairs with the recorder's release store of the size. */
    atomic_thread_fence(memory_order_acquire);
    uint64_t size = header.size;
    if (size > LEDGER_EVENT_LARGEST_SEGMENT || size + sizeof header > visit->budget)
        return false;
    visit->budget -= size + sizeof header;
    cursor->segment = g_realloc(cursor->segment, size + 1);
    cursor->reader = (struct reader){.bytes = cursor->segment, .size = size};
    cursor->next_segment = header.next;
    cursor->least_offset = offset + sizeof header + size;
    cursor->address = cursor->record.time_ns = 0;
    return pread(fd, cursor->segment, size, (off_t)(offset + sizeof header)) == (ssize_t)size;
}

static uint64_t read_address(struct cursor *cursor)
{
    uint64_t coded = reader_varint(&cursor->reader);
    return cursor->address += (coded >> 1) ^ -(coded & 1);
}

static bool read_record(struct cursor *cursor)
{
    struct reader *reader = &cursor->reader;
    const uint8_t *head = reader_take(reader, 2);
    if (!head)
        return false;
    struct record record = {head[0], head[1], cursor->record.thread, .time_ns = 0};
    if (record.flags & LEDGER_EVENT_OTHER_THREAD)
        record.thread = reader_varint(reader);
    record.time_ns = cursor->record.time_ns + reader_varint(reader);
    record.site = reader_varint(reader);
    if (record.flags & LEDGER_EVENT_HAS_OLD) {
        record.old = read_address(cursor);
        record.old_size = reader_varint(reader);
    }
    if (record.flags & LEDGER_EVENT_HAS_BLOCK)
        record.block = read_address(cursor);
    record.size = reader_varint(reader);
    cursor->record = record;
    return !reader->failed && record.call < LEDGER_EVENT_CALL_COUNT;
}

/* False at the end of the stream. */
static bool advance(struct visit *visit, struct cursor *cursor)
{
    bool sound = true;
    while (sound && !reader_left(&cursor->reader)) {
        if (!cursor->next_segment)
            return false;
        sound = load_segment(visit, cursor);
    }
    sound = sound && read_record(cursor);
    bool known = cursor->record.site < cursor->stream->stacks->len;
    visit->damaged |= !sound || (!known && cursor->stream->ended);
    return cursor->started = sound && known;
}

static void emit(struct visit *visit, const struct event *event)
{
    visit->stopped = visit->stopped || !visit->visitor(event, visit->context);
}

static void describe_heap_call(const struct record *record, struct event *event)
{
    bool frees =
        record->call >= LEDGER_CALL_COUNT || (record->old && !record->block && !event->failed);
    event->kind = frees ? EVENT_FREE : record->old ? EVENT_REALLOCATE : EVENT_ALLOCATE;
    event->unknown = record->flags & LEDGER_EVENT_UNKNOWN && !event->failed;
    if (frees) {
        event->block = record->old;
        event->size = record->old_size;
    } else {
        event->old_block = record->old;
        event->old_size = record->old_size;
    }
}

/* mremap is two events: it unmaps, and it maps. */
static void visit_mapping_call(struct visit *visit, const struct record *record, struct event event)
{
    bool unmaps = record->call == LEDGER_EVENT_MUNMAP;
    if (unmaps || (record->old_size && !event.failed)) {
        struct event unmapping = event;
        unmapping.kind = EVENT_UNMAP;
        unmapping.block = record->old;
        unmapping.size = unmaps ? record->size : record->old_size;
        emit(visit, &unmapping);
    }
    event.kind = EVENT_MAP;
    event.protection = record->flags >> LEDGER_EVENT_PROTECTION_SHIFT;
    if (!unmaps && (record->block || event.failed))
        emit(visit, &event);
}

static void visit_record(struct visit *visit, const struct cursor *cursor)
{
    const struct record *record = &cursor->record;
    struct event event = {
        .kind = EVENT_OTHER,
        .call = visit->events->calls[record->call],
        .process = cursor->stream->process,
        .stack = {g_array_index(cursor->stream->stacks, uint32_t, record->site)},
        .thread = (uint32_t)record->thread,
        .elapsed_ns = record->time_ns - MIN(record->time_ns, visit->events->start_ns),
        .block = record->block,
        .size = record->size,
        .failed = record->flags & LEDGER_EVENT_FAILED,
    };
    if (ledger_event_is_of_heap(record->call)) {
        describe_heap_call(record, &event);
        emit(visit, &event);
    } else if (record->call <= LEDGER_EVENT_MUNMAP) {
        visit_mapping_call(visit, record, event);
    } else {
        emit(visit, &event);
    }
}

static int compare_cursors(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct cursor *one = left, *other = right;
    if (one->record.time_ns != other->record.time_ns)
        return one->record.time_ns < other->record.time_ns ? -1 : 1;
    return one->stream < other->stream ? -1 : one->stream > other->stream;
}

/* Visits the earliest cursor's records until another's turn comes. */
static void take_turn(struct visit *visit, GSequence *cursors)
{
    GSequenceIter *first = g_sequence_get_begin_iter(cursors);
    GSequenceIter *second = g_sequence_iter_next(first);
    struct cursor *cursor = g_sequence_get(first);
    uint64_t until_ns = g_sequence_iter_is_end(second)
                            ? UINT64_MAX
                            : ((struct cursor *)g_sequence_get(second))->record.time_ns;
    do {
        if (cursor->started)
            visit_record(visit, cursor);
        if (!advance(visit, cursor)) {
            g_sequence_remove(first);
            return;
        }
    } while (!visit->stopped && cursor->record.time_ns <= until_ns);
    g_sequence_sort_changed(first, compare_cursors, NULL);
}

static bool visit_all(struct event_source *source, event_visitor *visitor, void *context,
                      struct error *error)
{
    const struct ledger_events *events = (const struct ledger_events *)source;
    struct visit visit = {events, visitor, context,
                          .budget = 2 * (uint64_t)LEDGER_EVENTS_MAX_BYTES};
    g_autoptr(GSequence) cursors = g_sequence_new(cursor_destroy);
    for (guint i = 0; i < events->streams->len; i++) {
        const struct stream *stream = &g_array_index(events->streams, struct stream, i);
        struct cursor cursor = {stream, stream->first_segment, LEDGER_FIRST_CHUNK,
                                .record.time_ns = stream->start_ns};
        g_sequence_insert_sorted(cursors, copy_of(&cursor, sizeof cursor), compare_cursors, NULL);
    }
    while (!visit.stopped && !g_sequence_is_empty(cursors))
        take_turn(&visit, cursors);
    return visit.stopped || !visit.damaged ||
           error_set(error, "some of the ledger's events are damaged, and were left out");
}

static void destroy(struct event_source *source)
{
    struct ledger_events *events = (struct ledger_events *)source;
    for (guint i = 0; i < events->streams->len; i++)
        g_array_unref(g_array_index(events->streams, struct stream, i).stacks);
    g_array_unref(events->streams);
    close(events->fd);
    g_free(events);
}

void ledger_events_attach(struct profile *profile, int fd, uint64_t start_ns)
{
    struct ledger_events *events = g_new(struct ledger_events, 1);
    *events = (struct ledger_events){
        .source = {.visit = visit_all, .destroy = destroy, .timed = true, .threaded = true},
        .fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
        .start_ns = start_ns,
        .streams = g_array_new(FALSE, FALSE, sizeof(struct stream))};
    for (size_t call = 0; call < LEDGER_EVENT_CALL_COUNT; call++)
        events->calls[call] = profile_intern(profile, call_names[call]);
    profile->events = &events->source;
}

void ledger_events_add_image(struct profile *profile, const struct ledger_entry *entry,
                             GArray *stacks)
{
    enum process_ending ending = profile_process(profile, entry->process)->ending;
    struct stream stream = {entry->process, entry->image.start_ns, entry->image.first_event_segment,
                            .ended = ending == ENDING_EXITED || ending == ENDING_KILLED,
                            .stacks = stacks};
    g_array_append_val(((struct ledger_events *)profile->events)->streams, stream);
    if (!(entry->image.flags & LEDGER_IMAGE_EVENTS_CUT))
        return;
    profile->events->cut = true;
    profile_note(profile, entry->process, false,
                 "Its later events were not kept: they passed the limit of 1 GiB, or the space "
                 "for them ran out. The other figures go on to the end.");
}
