#include "lines.h"

#include "recorder/support/os.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_VALUES = 7, LONGEST_NAME = 4096 };

/* In a pattern, P stands for the next value as a pointer, U as a size and D as an integer. */
struct wording {
    const char *compact, *readable, *pattern;
    uint64_t values[MOST_VALUES];
};

#define WORDING(compact, readable, pattern, ...)                                                   \
    ((struct wording){compact, readable, pattern, {__VA_ARGS__}})

static struct wording word_heap_call(const struct event *event)
{
    uintptr_t block = (uintptr_t)event->block;
    uintptr_t old = (uintptr_t)event->old;
    size_t size = event_size_for_libc(event);
    size_t alignment = event->alignment;
    switch (event->call) {
    case LEDGER_EVENT_FREE:
        return WORDING("FR$", "free", "(P)", old);
    case LEDGER_EVENT_CFREE:
        return WORDING("CF$", "cfree", "(P)", old);
    case LEDGER_CALL_CALLOC:
        return WORDING("CA$", "calloc", "(U, U)=P", event->arguments[0], event->arguments[1],
                       block);
    case LEDGER_CALL_POSIX_MEMALIGN:
        return WORDING("PO$", "posix_memalign", "(U, U)=P", alignment, size, block);
    case LEDGER_CALL_MEMALIGN:
        return WORDING("ME$", "memalign", "(U, U)=P", alignment, size, block);
    case LEDGER_CALL_VALLOC:
        return WORDING("VA$", "valloc", "(U)=P", size, block);
    case LEDGER_CALL_PVALLOC:
        return WORDING("PV$", "pvalloc", "(U)=P", size, block);
    default:
        break;
    }
    if (event_is_resize(event))
        return WORDING("RE$", "realloc", "(P, U)=P", old, size, block);
    if (alignment || event->call == LEDGER_CALL_ALIGNED_ALLOC)
        return WORDING("AL$", "aligned_alloc", "(U, U)=P", alignment, size, block);
    return WORDING("MA$", "malloc", "(U)=P", size, block);
}

static struct wording word_mapping_call(const struct event *event)
{
    const long *given = event->arguments;
    uintptr_t old = (uintptr_t)event->old;
    int result = event->failed ? -1 : 0;
    switch (event->call) {
    case LEDGER_EVENT_MUNMAP:
        return WORDING("MU&", "munmap", "(P, U)=D", old, event->size, result);
    case LEDGER_EVENT_MLOCK:
        return WORDING("ML#", "mlock", "(P, U)=D", given[0], event->size, result);
    case LEDGER_EVENT_MUNLOCK:
        return WORDING("MU#", "munlock", "(P, U)=D", given[0], event->size, result);
    case LEDGER_EVENT_MLOCKALL:
        return WORDING("MLA#", "mlockall", "(D)=D", given[0], result);
    case LEDGER_EVENT_MUNLOCKALL:
        return WORDING("MUA#", "munlockall", "()=D", result);
    default:
        return WORDING("MM&", "mmap", "(P, U, D, D, D, D)=P", given[0], event->size, given[1],
                       given[2], given[3], given[4],
                       (uintptr_t)(event->failed ? MAP_FAILED : event->block));
    }
}

static void add_header(struct text *text)
{
    enum { MILLION = 1000000 };
    uint64_t now_us = events_now_ns(CLOCK_REALTIME) / 1000;
    text_add(text, "[t:");
    text_add_number(text, events_thread_id(), 10);
    text_add(text, "][t:");
    text_add_number(text, now_us / MILLION, 10);
    /* The leading one keeps the zeros, and gives way to the point. */
    size_t point = text->length;
    text_add_number(text, MILLION + now_us % MILLION, 10);
    text->bytes[point] = '.';
    text_add(text, "] ");
}

static void add_line(struct text *text, const struct event *event, bool readable)
{
    struct wording wording =
        event_is_of_heap(event) ? word_heap_call(event) : word_mapping_call(event);
    add_header(text);
    text_add(text, readable ? wording.readable : wording.compact);
    const uint64_t *value = wording.values;
    for (const char *letter = wording.pattern; *letter; letter++) {
        if (!strchr("PUD", *letter)) {
            text_add_bytes(text, letter, 1);
            continue;
        }
        bool negative = *letter == 'D' && (int64_t)*value < 0;
        text_add(text, *letter == 'P' ? "0x" : negative ? "-" : "");
        text_add_number(text, negative ? -*value : *value, *letter == 'P' ? 16 : 10);
        value++;
    }
    text_add(text, "\n");
}

void lines_add_call(struct text *text, const struct event *event, bool readable)
{
    if (event->call != LEDGER_CALL_MREMAP) {
        add_line(text, event, readable);
        return;
    }
    if (event->old_size && !event->failed)
        add_line(text,
                 &(struct event){LEDGER_EVENT_MUNMAP, .old = event->old, .size = event->old_size},
                 readable);
    add_line(text, event, readable);
}

void lines_add_resident(struct text *text, uint64_t before, uint64_t now)
{
    text_add(text, "[m:");
    text_add_number(text, before, 10);
    text_add(text, "-");
    text_add_number(text, now, 10);
    text_add(text, "]\n");
}

static bool has_name(const struct caller *caller)
{
    return caller->function.name && strlen(caller->function.name) <= LONGEST_NAME;
}

/* A function that is not exported goes by its module, from which a reader can work out the rest. */
static struct range extent_of(const struct caller *caller)
{
    if (has_name(caller))
        return (struct range){caller->function.start, caller->function.end};
    if (caller->module)
        return (struct range){caller->module->range.start & -os_page_size(),
                              caller->module->range.end};
    return (struct range){caller->address, caller->address};
}

static void add_name(struct text *text, const struct caller *caller)
{
    size_t start = text->length;
    if (has_name(caller))
        text_add(text, caller->function.name);
    else if (caller->module)
        loaded_path(caller->module, text);
    else
        text_add(text, "?");
    text_mask_controls(text, start);
}

void lines_add_function(struct text *text, const struct caller *caller, uint64_t id)
{
    text_add(text, "[f:");
    text_add_number(text, id, 10);
    text_add(text, "][");
    text_add_number(text, extent_of(caller).start, 16);
    text_add(text, "-");
    text_add_number(text, extent_of(caller).end, 16);
    text_add(text, "][");
    add_name(text, caller);
    text_add(text, "]\n");
}

void lines_add_compact_frame(struct text *text, const struct caller *caller, uint64_t id)
{
    text_add(text, "#");
    text_add_number(text, caller->address, 16);
    text_add(text, "#");
    text_add_number(text, id, 10);
    text_add(text, "#");
    text_add_number(text, caller->address - extent_of(caller).start, 16);
    text_add(text, "\n");
}

void lines_add_readable_frame(struct text *text, const struct caller *caller)
{
    text_add(text, "# [<0x");
    text_add_number(text, caller->address, 16);
    text_add(text, ">] ");
    add_name(text, caller);
    text_add(text, "+0x");
    text_add_number(text, caller->address - extent_of(caller).start, 16);
    text_add(text, "\n");
}
