#include "formats/log/decoder.h"

#include "formats/log/mtrace.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void log_decoder_init(struct log_decoder *decoder, struct log_stacks *stacks,
                      log_call_handler *handler, void *context)
{
    *decoder = (struct log_decoder){.stacks = stacks,
                                    .handler = handler,
                                    .context = context,
                                    .process = {1},
                                    .frames = g_new(struct frame_id, PROFILE_MAX_DEPTH)};
}

void log_decoder_deinit(struct log_decoder *decoder)
{
    g_clear_pointer(&decoder->frames, g_free);
}

static void tally(const struct log_decoder *decoder, struct line_tally *lines)
{
    if (lines->count++ == 0)
        lines->first = decoder->lines;
}

/* No address space is larger than 2^56 bytes. Bounding the sum too keeps every total whole. */
static bool admit_size(struct log_decoder *decoder, uint64_t size)
{
    bool possible = size >> 56 == 0 && size <= INT64_MAX - decoder->admitted_bytes;
    decoder->admitted_bytes += possible ? size : 0;
    return possible;
}

static void hand_on(struct log_decoder *decoder, struct log_call *call)
{
    call->event.process = decoder->process;
    decoder->process_has_calls = true;
    decoder->stopped = decoder->stopped || !decoder->handler(call, decoder->context);
}

/* A "<" whose ">" is lost still says that the old block went. */
static void abandon_realloc(struct log_decoder *decoder)
{
    if (!decoder->has_pending)
        return;
    decoder->has_pending = false;
    tally(decoder, &decoder->damaged);
    hand_on(decoder, &decoder->pending);
}

static void decode_mtrace_event(struct log_decoder *decoder, enum mtrace_sign sign,
                                const struct mtrace_line *line, struct stack_id stack)
{
    uint64_t old_block = sign == MTRACE_NOT_MOVED ? line->block : 0;
    if (sign == MTRACE_MOVED_TO && decoder->has_pending) {
        old_block = decoder->pending.event.block;
        decoder->has_pending = false;
    }
    abandon_realloc(decoder);

    struct event *event = &decoder->pending.event;
    bool is_realloc = sign != MTRACE_ALLOCATED && sign != MTRACE_FREED;
    decoder->pending.call_index = is_realloc;
    event->call = is_realloc ? "realloc" : NULL;
    event->stack = stack;
    event->size = line->size;
    event->old_size = 0;
    event->unknown = false;
    /* Before glibc 2.18, "! BLOCK 0" stood for realloc(BLOCK, 0). */
    bool frees = sign == MTRACE_FREED || sign == MTRACE_MOVED_FROM ||
                 (sign == MTRACE_NOT_MOVED && line->block && !line->size);
    event->kind = frees ? EVENT_FREE : old_block ? EVENT_REALLOCATE : EVENT_ALLOCATE;
    event->old_block = frees ? 0 : old_block;
    event->block = sign == MTRACE_NOT_MOVED && !frees ? 0 : line->block;
    event->failed = !frees && !event->block;
    decoder->has_pending = sign == MTRACE_MOVED_FROM;
    if (!decoder->has_pending)
        hand_on(decoder, &decoder->pending);
}

/* Each returns whether the line belongs to its dialect. */
static bool decode_mtrace(struct log_decoder *decoder, struct span text)
{
    struct mtrace_line line;
    struct stack_id stack;
    enum mtrace_sign sign = mtrace_parse_line(text, &line);
    if (sign == MTRACE_FOREIGN)
        return false;
    if (sign == MTRACE_START || sign == MTRACE_END) {
        abandon_realloc(decoder);
        if (sign == MTRACE_START && decoder->process_has_calls) {
            decoder->process.index++;
            decoder->process_has_calls = false;
        }
    } else if (sign != MTRACE_DAMAGED &&
               (!line.block || sign == MTRACE_NOT_MOVED || admit_size(decoder, line.size)) &&
               log_stacks_of_caller(decoder->stacks, line.caller, &stack)) {
        decode_mtrace_event(decoder, sign, &line, stack);
    } else if (decoder->dialect == LOG_MTRACE) {
        tally(decoder, &decoder->damaged);
    } else {
        return false;
    }
    decoder->dialect = LOG_MTRACE;
    return true;
}

static void end_backtrace(struct log_decoder *decoder)
{
    if (!decoder->has_pending)
        return;
    decoder->has_pending = false;
    decoder->pending.event.stack =
        log_stacks_of_frames(decoder->stacks, decoder->frames, decoder->depth);
    hand_on(decoder, &decoder->pending);
}

static void begin_call(struct log_decoder *decoder, const struct libmtrace_line *line)
{
    end_backtrace(decoder);
    if (!decoder->process_has_calls)
        decoder->start_unix_ns = line->unix_ns;
    decoder->pending = (struct log_call){line->event, line->call_index, 0};
    /* Threads take the time before they take their turn to write. */
    decoder->pending.event.elapsed_ns =
        MAX(line->unix_ns, decoder->start_unix_ns) - decoder->start_unix_ns;
    decoder->has_pending = true;
    decoder->depth = 0;
}

static bool decode_libmtrace(struct log_decoder *decoder, struct span text)
{
    bool wants_frame = decoder->has_pending && decoder->depth < PROFILE_MAX_DEPTH;
    struct frame_id known = {0};
    if (wants_frame && *text.start == '#')
        known = log_stacks_known_frame(decoder->stacks, text);
    if (known.index) {
        decoder->frames[decoder->depth++] = known;
        return true;
    }
    struct libmtrace_line line;
    enum libmtrace_kind kind = libmtrace_parse_line(text, &line);
    if (kind == LIBMTRACE_CALL || kind == LIBMTRACE_IGNORED)
        decoder->dialect = LOG_LIBMTRACE;
    if (kind == LIBMTRACE_FOREIGN || decoder->dialect != LOG_LIBMTRACE)
        return false;
    if (kind == LIBMTRACE_CALL && !line.event.failed && !admit_size(decoder, line.event.size))
        kind = LIBMTRACE_DAMAGED;
    if (kind == LIBMTRACE_FRAME) {
        if (wants_frame)
            decoder->frames[decoder->depth++] = log_stacks_frame(decoder->stacks, &line, text);
    } else if (kind == LIBMTRACE_CALL) {
        begin_call(decoder, &line);
    } else if (kind == LIBMTRACE_FUNCTION) {
        log_stacks_define_function(decoder->stacks, &line);
    } else if (kind == LIBMTRACE_RESIDENT) {
        decoder->pending.resident = line.resident;
    } else {
        end_backtrace(decoder);
        if (kind == LIBMTRACE_DAMAGED)
            tally(decoder, &decoder->damaged);
    }
    return true;
}

/* Logs that were joined may each have a byte-order mark. */
__attribute__((always_inline)) static inline bool trim(struct span *text)
{
    if (text->start != text->end && (signed char)text->start[0] > ' ' && text->end[-1] > ' ')
        return true;
    span_take(text, BYTE_ORDER_MARK);
    span_take_blanks(text);
    span_take_last_blanks(text);
    return text->start != text->end;
}

void log_decoder_line(struct log_decoder *decoder, struct span text)
{
    decoder->lines++;
    if (!trim(&text) || (decoder->dialect != LOG_LIBMTRACE && decode_mtrace(decoder, text)) ||
        (decoder->dialect != LOG_MTRACE && decode_libmtrace(decoder, text)))
        return;
    tally(decoder, &decoder->foreign);
}

void log_decoder_skip_long_line(struct log_decoder *decoder)
{
    decoder->lines++;
    tally(decoder, &decoder->too_long);
}

/* The dialect of which `text` could be the start of a line. Alone, it must be beyond doubt. */
static enum log_dialect dialect_of_cut_line(const struct log_decoder *decoder, struct span text)
{
    struct mtrace_line mtrace;
    struct libmtrace_line libmtrace;
    bool may_be_cut = decoder->dialect != LOG_EMPTY;
    if (decoder->dialect != LOG_LIBMTRACE &&
        (mtrace_parse_line(text, &mtrace) != MTRACE_FOREIGN ||
         ((may_be_cut || *text.start == '=') && mtrace_may_begin(text))))
        return LOG_MTRACE;
    if (decoder->dialect != LOG_MTRACE &&
        (libmtrace_parse_line(text, &libmtrace) != LIBMTRACE_FOREIGN ||
         ((may_be_cut || *text.start == '[') && libmtrace_may_begin(text))))
        return LOG_LIBMTRACE;
    return LOG_EMPTY;
}

void log_decoder_finish(struct log_decoder *decoder, struct span rest)
{
    if (trim(&rest)) {
        enum log_dialect dialect = dialect_of_cut_line(decoder, rest);
        decoder->lines++;
        if (dialect == LOG_EMPTY) {
            tally(decoder, &decoder->foreign);
        } else {
            decoder->dialect = dialect;
            decoder->cut = !span_is(rest, "= End");
        }
    }
    if (decoder->dialect == LOG_LIBMTRACE)
        end_backtrace(decoder);
    /* Half a realloc is dropped: its block lives on somewhere. */
    decoder->cut = decoder->cut || decoder->has_pending;
}
