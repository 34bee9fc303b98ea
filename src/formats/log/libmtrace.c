#include "formats/log/libmtrace.h"

enum { MOST_ARGUMENTS = 6, LONGEST_CALL_NAME = 16, MOST_RETRIES = 8 };

/* What the arguments and the result mean. */
enum shape {
    SHAPE_SIZE,       /* The last argument is the size. */
    SHAPE_COUNT_SIZE, /* Their product is. */
    SHAPE_REALLOC,
    SHAPE_FREE,
    SHAPE_MMAP,
    SHAPE_MUNMAP,
    SHAPE_LOCK,
    SHAPE_IGNORED,
};

static const struct call {
    const char *compact, *name;
    enum shape shape;
    size_t arguments;
} calls[] = {
    {"MA$", "malloc", SHAPE_SIZE, 1},        {"FR$", "free", SHAPE_FREE, 1},
    {"CA$", "calloc", SHAPE_COUNT_SIZE, 2},  {"RE$", "realloc", SHAPE_REALLOC, 2},
    {"ME$", "memalign", SHAPE_SIZE, 2},      {"PO$", "posix_memalign", SHAPE_SIZE, 2},
    {"AL$", "aligned_alloc", SHAPE_SIZE, 2}, {"VA$", "valloc", SHAPE_SIZE, 1},
    {"PV$", "pvalloc", SHAPE_SIZE, 1},       {"CF$", "cfree", SHAPE_FREE, 1},
    {"MM&", "mmap", SHAPE_MMAP, 6},          {"MM2&", "mmap2", SHAPE_MMAP, 6},
    {"MU&", "munmap", SHAPE_MUNMAP, 2},      {"ML#", "mlock", SHAPE_LOCK, 2},
    {"MU#", "munlock", SHAPE_LOCK, 2},       {"MLA#", "mlockall", SHAPE_LOCK, 1},
    {"MUA#", "munlockall", SHAPE_LOCK, 0},   {"MS!", "memset", SHAPE_IGNORED, 0},
    {"MM!", "memmove", SHAPE_IGNORED, 0},
};

_Static_assert(G_N_ELEMENTS(calls) <= 1 << LIBMTRACE_CALL_BITS, "a call's index fits");

static bool take_number(struct span *text, uint64_t *number)
{
    *number = 0;
    if (span_take(text, "0x") || span_take(text, "0X"))
        return span_take_hex(text, number);
    if (span_take(text, "(nil)"))
        return true;
    bool negative = span_take(text, "-");
    bool found = span_take_decimal(text, number);
    *number = negative ? -*number : *number;
    return found;
}

/* Takes the name and its opening bracket. */
static const struct call *take_call(struct span *text)
{
    char name[LONGEST_CALL_NAME];
    size_t size = 0;
    for (; size < sizeof name - 1 && text->start < text->end && *text->start != '('; size++)
        name[size] = *text->start++;
    name[size] = '\0';
    if (!span_take(text, "("))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        const char *known = g_ascii_islower(name[0]) ? calls[i].name : calls[i].compact;
        if (known[0] == name[0] && strcmp(known, name) == 0)
            return &calls[i];
    }
    return NULL;
}

static bool take_arguments(struct span *text, size_t count, uint64_t *arguments)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && !span_take(text, ","))
            return false;
        span_take_blanks(text);
        if (!take_number(text, &arguments[i]))
            return false;
    }
    return span_take(text, ")");
}

static bool take_result(struct span *text, uint64_t *result)
{
    span_take_blanks(text);
    if (!span_take(text, "="))
        return false;
    span_take_blanks(text);
    return take_number(text, result);
}

static struct event allocation(uint64_t block, uint64_t size)
{
    return (struct event){.kind = EVENT_ALLOCATE, .block = block, .size = size, .failed = !block};
}

static struct event reallocation(uint64_t old_block, uint64_t block, uint64_t size)
{
    if (old_block && !block && !size)
        return (struct event){.kind = EVENT_FREE, .block = old_block};
    struct event event = allocation(block, size);
    event.kind = old_block ? EVENT_REALLOCATE : EVENT_ALLOCATE;
    event.old_block = old_block;
    return event;
}

static struct event event_of(const struct call *call, const uint64_t *arguments, uint64_t result)
{
    uint64_t size = 0;
    switch (call->shape) {
    case SHAPE_SIZE:
        return allocation(result, arguments[call->arguments - 1]);
    case SHAPE_COUNT_SIZE:
        return allocation(
            result, __builtin_mul_overflow(arguments[0], arguments[1], &size) ? UINT64_MAX : size);
    case SHAPE_REALLOC:
        return reallocation(arguments[0], result, arguments[1]);
    case SHAPE_FREE:
        return (struct event){.kind = EVENT_FREE, .block = arguments[0]};
    case SHAPE_MMAP: {
        /* libmtrace cuts addresses to 32 bits, MAP_FAILED among them. */
        bool failed = result == UINT64_MAX || result == UINT32_MAX;
        return (struct event){.kind = EVENT_MAP,
                              .block = failed ? 0 : result,
                              .size = arguments[1],
                              .protection = (uint32_t)arguments[2],
                              .failed = failed};
    }
    default:
        return (struct event){.kind = call->shape == SHAPE_MUNMAP ? EVENT_UNMAP : EVENT_OTHER,
                              .block = call->arguments == 2 ? arguments[0] : 0,
                              .size = arguments[1],
                              .failed = result != 0};
    }
}

/* "4711][t:1700000000.000123] ", or "4711] [ts:1700000000.000123] " */
static bool take_header(struct span *text, uint64_t *thread, uint64_t *unix_ns)
{
    uint64_t seconds = 0;
    uint64_t microseconds = 0;
    if (!span_take_decimal(text, thread) || *thread >> LIBMTRACE_THREAD_BITS ||
        !(span_take(text, "][t:") || span_take(text, "] [ts:")) ||
        !span_take_decimal(text, &seconds) || !span_take(text, ".") ||
        !span_take_decimal(text, &microseconds) || !span_take(text, "]"))
        return false;
    span_take_blanks(text);
    __uint128_t ns = ((__uint128_t)seconds * G_USEC_PER_SEC + microseconds) * 1000;
    *unix_ns = MIN(ns, UINT64_MAX);
    return true;
}

static enum libmtrace_kind parse_call(struct span text, struct libmtrace_line *line)
{
    uint64_t thread = 0;
    if (!take_header(&text, &thread, &line->unix_ns))
        return LIBMTRACE_FOREIGN;
    const struct call *call = take_call(&text);
    if (call && call->shape == SHAPE_IGNORED)
        return LIBMTRACE_IGNORED;
    uint64_t arguments[MOST_ARGUMENTS] = {0};
    uint64_t result = 0;
    if (!call || line->unix_ns > INT64_MAX || !take_arguments(&text, call->arguments, arguments) ||
        (call->shape != SHAPE_FREE && !take_result(&text, &result)))
        return LIBMTRACE_DAMAGED;
    span_take_blanks(&text);
    if (text.start != text.end && !span_take(&text, "[ts:"))
        return LIBMTRACE_DAMAGED;
    line->event = event_of(call, arguments, result);
    line->event.call = call->name;
    line->event.thread = (uint32_t)thread;
    line->call_index = call - calls;
    return LIBMTRACE_CALL;
}

/* "401231#0#18" */
static bool parse_compact_frame(struct span text, struct libmtrace_line *line)
{
    line->name = (struct span){text.start, text.start};
    return span_take_hex(&text, &line->address) && span_take(&text, "#") &&
           span_take_decimal(&text, &line->function) && span_take(&text, "#") &&
           span_take_hex(&text, &line->offset) && text.start == text.end;
}

/* "0x401231>] inner+0x18" */
static bool parse_readable_frame(struct span text, struct libmtrace_line *line)
{
    if (!take_number(&text, &line->address) || !span_take(&text, ">] ") ||
        !span_take_last_hex(&text, &line->offset) || !span_take_last(&text, "+0x"))
        return false;
    line->name = text;
    line->function = UINT64_MAX;
    return true;
}

/* "0][401219-401233][inner]" */
static bool parse_function(struct span text, struct libmtrace_line *line)
{
    uint64_t bound = 0;
    bool parsed = span_take_decimal(&text, &line->function) && span_take(&text, "][") &&
                  span_take_hex(&text, &bound) && span_take(&text, "-") &&
                  span_take_hex(&text, &bound) && span_take(&text, "][") &&
                  span_take_last(&text, "]");
    line->name = text;
    return parsed;
}

/* "1835008-2043904]" */
static bool parse_resident(struct span text, struct libmtrace_line *line)
{
    return span_take_decimal(&text, &line->resident) && span_take(&text, "-") &&
           span_take_decimal(&text, &line->resident) && span_is(text, "]");
}

static enum libmtrace_kind parse_from_start(struct span text, struct libmtrace_line *line)
{
    if (span_take(&text, "#")) {
        bool parsed = span_take(&text, " [<") ? parse_readable_frame(text, line)
                                              : parse_compact_frame(text, line);
        return parsed ? LIBMTRACE_FRAME : LIBMTRACE_FOREIGN;
    }
    if (span_take(&text, "[t:") || span_take(&text, "[pid:"))
        return parse_call(text, line);
    if (span_take(&text, "[f:"))
        return parse_function(text, line) ? LIBMTRACE_FUNCTION : LIBMTRACE_FOREIGN;
    return span_take(&text, "[m:") && parse_resident(text, line) ? LIBMTRACE_RESIDENT
                                                                 : LIBMTRACE_FOREIGN;
}

enum libmtrace_kind libmtrace_parse_line(struct span text, struct libmtrace_line *line)
{
    enum libmtrace_kind kind = parse_from_start(text, line);
    /* The program shares standard error, and need not have ended its line. */
    for (int retries = 0; kind == LIBMTRACE_FOREIGN && retries < MOST_RETRIES;) {
        if (++text.start >= text.end)
            break;
        if (span_size(text) > 2 && strchr("[#", *text.start) && libmtrace_may_begin(text)) {
            kind = parse_from_start(text, line);
            retries++;
        }
    }
    return kind;
}

bool libmtrace_may_begin(struct span text)
{
    static const char *const openings[] = {"[t:", "[pid:", "[f:", "[m:", "# [<"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (memcmp(text.start, openings[i], MIN(span_size(text), strlen(openings[i]))) == 0)
            return true;
    return span_take(&text, "#") && text.start != text.end && g_ascii_isxdigit(*text.start);
}
