#include "recorder/events/mtrace_line.h"

#include "recorder/libc/libc.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <string.h>

enum { LONGEST_NAME = 2048 };

/* An absolute path can be resolved from anywhere, but glibc's script stops at a space. */
static void add_module(const struct loaded_module *module, struct text *text)
{
    size_t start = text->length;
    loaded_path(module, text);
    const char *as_opened = module->link_map == libc_first_module() ? program_invocation_name
                                                                    : module->link_map->l_name;
    if (strchr(text->bytes + start, ' ') && strchr(as_opened, '/') && !strchr(as_opened, ' ')) {
        text->length = start;
        text_add(text, as_opened);
    }
    text_mask_controls(text, start);
}

static void write_caller(const struct caller *caller, struct text *text)
{
    uintptr_t base = 0;
    text_add(text, "@ ");
    if (caller->module) {
        base = caller->module->range.start & -os_page_size();
        add_module(caller->module, text);
        text_add(text, ":");
    }
    if (caller->function.name && strlen(caller->function.name) <= LONGEST_NAME) {
        text_add(text, "(");
        text_add(text, caller->function.name);
        text_add(text, "+");
        text_add_number(text, caller->address - caller->function.start, 16);
        text_add(text, ")");
    }
    text_add(text, "[0x");
    text_add_number(text, caller->address - base, 16);
    text_add(text, "] ");
}

/* Writes from the end backwards, and returns the start. */
static char *put_hexadecimal(char *end, uint64_t number)
{
    for (; number; number >>= 4)
        *--end = "0123456789abcdef"[number & 15];
    *--end = 'x';
    *--end = '0';
    return end;
}

static char *put_word(char *end, const char *word)
{
    for (size_t left = strlen(word); left; left--)
        *--end = word[left - 1];
    return end;
}

/* What reaches glibc's allocator, which is where its tracer sits. */
static size_t size_allocated(const struct event *event)
{
    if (event->call == LEDGER_CALL_PVALLOC && !event->failed)
        return os_round_to_pages(event->size);
    return event_size_for_libc(event);
}

static void add_line(struct text *text, struct callers *callers, const struct event *event,
                     char operation)
{
    char tail[48];
    char *start = tail + sizeof tail;
    *--start = '\n';
    if (operation != '-' && operation != '<') {
        size_t size = size_allocated(event);
        start = size ? put_hexadecimal(start, size) : put_word(start, "0");
        *--start = ' ';
    }
    const void *block = operation == '+' || operation == '>' ? event->block : event->old;
    start = block ? put_hexadecimal(start, (uintptr_t)block) : put_word(start, "(nil)");
    *--start = ' ';
    *--start = operation;
    callers_add_text(callers, arch_strip_return_address(event->caller.pc), write_caller, text);
    text_add_bytes(text, start, tail + sizeof tail - start);
}

bool mtrace_line_is_due(const struct event *event)
{
    if (event_is_free(event))
        return event->old;
    /* glibc turns these away before its tracer sees them. */
    size_t alignment = event->alignment;
    if (event->call == LEDGER_CALL_POSIX_MEMALIGN)
        return alignment >= sizeof(void *) && !(alignment & (alignment - 1));
    if (event->call == LEDGER_CALL_CALLOC)
        return event->size != SIZE_MAX;
    return event_is_of_heap(event);
}

void mtrace_line_add(struct text *text, struct callers *callers, const struct event *event)
{
    if (event->failed) {
        add_line(text, callers, event, event_is_resize(event) ? '!' : '+');
    } else if (!event->block) {
        add_line(text, callers, event, '-');
        callers_note_free(callers, event->old);
    } else if (event->old) {
        add_line(text, callers, event, '<');
        add_line(text, callers, event, '>');
    } else {
        add_line(text, callers, event, '+');
    }
}
