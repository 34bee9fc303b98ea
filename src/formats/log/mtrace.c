/* A module's path may hold anything, so lines are read from the right. */
#include "formats/log/mtrace.h"

struct number {
    uint64_t value;
    bool is_pointer; /* As opposed to a bare "0", which only a size can be. */
};

__attribute__((always_inline)) static inline bool take_last_number(struct span *text,
                                                                   struct number *number)
{
    *number = (struct number){.is_pointer = true};
    if (!span_take_last_hex(text, &number->value))
        return span_take_last(text, "(nil)") && span_take_last_blanks(text);
    number->is_pointer = span_take_last(text, "0x") || span_take_last(text, "0X");
    return (number->is_pointer || number->value == 0) && span_take_last_blanks(text);
}

/* Leaves what precedes the sign. */
static enum mtrace_sign take_event(struct span *text, struct mtrace_line *line)
{
    struct number last;
    if (!take_last_number(text, &last) || text->start == text->end)
        return MTRACE_FOREIGN;
    char sign = text->end[-1];
    struct number block = last;
    line->size = 0;
    if (sign != MTRACE_FREED && sign != MTRACE_MOVED_FROM) {
        if (!take_last_number(text, &block) || text->start == text->end)
            return MTRACE_FOREIGN;
        line->size = last.value;
        sign = text->end[-1];
        if (sign != MTRACE_ALLOCATED && sign != MTRACE_MOVED_TO && sign != MTRACE_NOT_MOVED)
            return MTRACE_FOREIGN;
    }
    text->end--;
    line->block = block.value;
    return block.is_pointer ? (enum mtrace_sign)sign : MTRACE_FOREIGN;
}

static enum mtrace_sign classify_other(struct span text)
{
    if (span_take_last(&text, "= Start"))
        return text.start == text.end ? MTRACE_START : MTRACE_FOREIGN;
    if (span_is(text, "= End"))
        return MTRACE_END;
    const char *at = span_find(text, "@ ");
    return at && span_find((struct span){at, text.end}, "[0x") ? MTRACE_DAMAGED : MTRACE_FOREIGN;
}

enum mtrace_sign mtrace_parse_line(struct span text, struct mtrace_line *line)
{
    struct span rest = text;
    enum mtrace_sign sign = take_event(&rest, line);
    if (sign == MTRACE_FOREIGN)
        return classify_other(text);
    span_take_last_blanks(&rest);
    if (rest.start != rest.end && !span_take(&rest, "@ ")) {
        const char *at = span_find(rest, "@ ");
        if (!at)
            return MTRACE_FOREIGN;
        rest.start = at + 2;
    }
    span_take_blanks(&rest);
    line->caller = rest;
    return rest.start == rest.end || rest.end[-1] == ']' ? sign : classify_other(text);
}

/* "(SYMBOL+OFFSET)" */
static bool take_symbol(struct span *text, struct mtrace_caller *caller)
{
    uint64_t offset = 0;
    if (!span_take_last(text, ")") || !span_take_last_hex(text, &offset))
        return false;
    span_take_last(text, "0x");
    bool negative = span_take_last(text, "-");
    if (!negative && !span_take_last(text, "+"))
        return false;
    const char *bracket = memrchr(text->start, '(', span_size(*text));
    if (!bracket)
        return false;
    caller->symbol = (struct span){bracket + 1, text->end};
    caller->offset = (int64_t)(negative ? -offset : offset);
    text->end = bracket;
    return true;
}

bool mtrace_parse_caller(struct span text, struct mtrace_caller *caller)
{
    *caller = (struct mtrace_caller){.symbol = {text.start, text.start}};
    if (memchr(text.start, '\0', span_size(text)) || !span_take_last(&text, "]"))
        return false;
    if (!span_take_last(&text, "[(nil)") &&
        !(span_take_last_hex(&text, &caller->address) &&
          (span_take_last(&text, "[0x") || span_take_last(&text, "[0X"))))
        return false;
    struct span module = text;
    if (take_symbol(&module, caller))
        text = module;
    span_take_last(&text, ":");
    caller->module = text;
    /* Processes that share a log cut into each other's lines. */
    const char *address = span_find(text, "[0x");
    return !address || !span_find((struct span){address, text.end}, "@ ");
}

bool mtrace_may_begin(struct span text)
{
    char sign = *text.start++;
    if (!sign || !strchr("@=+-<>!", sign))
        return false;
    if (text.start != text.end && !span_take(&text, " "))
        return false;
    return text.start == text.end || sign == '@' || strchr(sign == '=' ? "SE" : "0(", *text.start);
}
