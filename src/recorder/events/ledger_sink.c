#include "recorder/events/ledger_sink.h"

#include "recorder/accounting/attribution.h"
#include "recorder/events/events.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <sys/mman.h>

static struct ledger_header *ledger;
static uint64_t most_bytes;

static struct ledger_event_segment *segment_of(const struct event_stream *stream)
{
    return (struct ledger_event_segment *)stream->chunk.memory;
}

static COLD bool start_segment(struct process *process)
{
    struct event_stream *stream = &process->events;
    size_t size = os_round_to_pages(2 * stream->chunk.size + !stream->chunk.size);
    size = size < LEDGER_EVENT_LARGEST_SEGMENT ? size : LEDGER_EVENT_LARGEST_SEGMENT;
    struct chunk chunk;
    stream->full = atomic_fetch_add(&ledger->event_bytes, size) + size > most_bytes ||
                   ledger_file_claim(size, &chunk) != 0;
    if (stream->full) {
        process->image.shared->flags |= LEDGER_IMAGE_EVENTS_CUT;
        return false;
    }
    *(stream->chunk.memory ? &segment_of(stream)->next
                           : &process->image.shared->first_event_segment) = chunk.offset;
    memory_destroy(stream->chunk.memory, stream->chunk.size);
    *stream = (struct event_stream){chunk, .used = sizeof(struct ledger_event_segment)};
    return true;
}

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

static uint8_t *put_address(uint8_t *out, struct event_stream *stream, const void *address)
{
    uint64_t change = (uintptr_t)address - stream->address;
    stream->address = (uintptr_t)address;
    return put_varint(out, change << 1 ^ -(change >> 63));
}

static unsigned flags_of(const struct event *event, const struct process *process)
{
    unsigned flags = (event->old ? LEDGER_EVENT_HAS_OLD : 0) |
                     (event->block ? LEDGER_EVENT_HAS_BLOCK : 0) |
                     (event->failed ? LEDGER_EVENT_FAILED : 0);
    if (event->old && event_is_of_heap(event) && event->old_site <= process->site_base)
        flags |= LEDGER_EVENT_UNKNOWN;
    if (event_is_mmap(event))
        flags |= (event->arguments[1] & (PROT_READ | PROT_WRITE | PROT_EXEC))
                 << LEDGER_EVENT_PROTECTION_SHIFT;
    return flags;
}

static void append(struct process *process, const struct event *event, uint32_t site)
{
    struct event_stream *stream = &process->events;
    if (stream->full ||
        (stream->used + LEDGER_EVENT_MAX_BYTES > stream->chunk.size && !start_segment(process)))
        return;
    uint32_t thread_id = events_thread_id();
    uint64_t time_ns = events_now_ns(CLOCK_MONOTONIC);
    bool other_thread = thread_id != stream->thread_id;
    uint8_t *start = (uint8_t *)stream->chunk.memory + stream->used;
    uint8_t *out = start;
    *out++ = event->call;
    *out++ = flags_of(event, process) | (other_thread ? LEDGER_EVENT_OTHER_THREAD : 0);
    if (other_thread)
        out = put_varint(out, thread_id);
    out = put_varint(put_varint(out, time_ns - stream->time_ns), site);
    if (event->old)
        out = put_varint(put_address(out, stream, event->old), event->old_size);
    if (event->block)
        out = put_address(out, stream, event->block);
    stream->used += put_varint(out, event->size) - start;
    stream->thread_id = thread_id;
    stream->time_ns = time_ns;
    /* Pairs with a reader's acquire, so that a counted record is whole whenever the process dies.
     */
    atomic_store_explicit(&segment_of(stream)->size, stream->used - sizeof *segment_of(stream),
                          memory_order_release);
}

static void keep(struct thread *thread, const struct event *event)
{
    struct process *process = thread->process;
    const struct position *at = &event->caller;
    uint32_t site = attribution_find(thread, event->call, at->pc, at->sp, at->fp).site;
    if (process_lock(process)) {
        append(process, event, site - process->site_base);
        process_unlock();
    }
}

/* As in the accounts, a pause leaves out all but the end of the blocks that were booked. */
static COLD void keep_while_paused(struct thread *thread, const struct event *event)
{
    if (event->call == LEDGER_EVENT_MUNMAP)
        keep(thread, event);
    else if (!event->failed && event->old_site > thread->process->site_base)
        keep(thread, &(struct event){LEDGER_EVENT_FREE, event->caller, .old = event->old,
                                     .old_size = event->old_size, .old_site = event->old_site});
}

static void write_event(const struct event *event)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (image_is_paused(thread->image))
        keep_while_paused(thread, event);
    else
        keep(thread, event);
    thread_leave(thread);
}

void ledger_sink_connect(struct ledger_header *header)
{
    ledger = header;
    most_bytes = header->capacity / 2 < LEDGER_EVENTS_MAX_BYTES ? header->capacity / 2
                                                                : LEDGER_EVENTS_MAX_BYTES;
    struct process *process = process_current();
    if (!events_connect(EVENTS_TO_LEDGER, write_event) && process)
        process->image.shared->flags |= LEDGER_IMAGE_EVENTS_CUT;
}
