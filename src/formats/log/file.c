#include "formats/log/file.h"

#include "base/cleanup.h"
#include "base/units.h"
#include "formats/log/pipeline.h"
#include "formats/log/scan.h"
#include "formats/log/tail.h"

#include <fcntl.h>
#include <inttypes.h>

#define NO_PROCESS ((struct process_id){0})

struct log_source {
    struct event_source source;
    struct log_origin origin;
    struct log_stacks stacks;
    uint32_t process_count;
};

struct replay {
    const struct log_source *source;
    struct process_id process;
    struct log_blocks blocks;
    event_visitor *visitor;
    void *context;
};

static bool replay_call(struct log_call *call, void *context)
{
    struct replay *replay = context;
    /* The file may have been written over since it was first read. */
    if (call->event.process.index > replay->source->process_count)
        return false;
    if (call->event.process.index != replay->process.index)
        log_blocks_deinit(&replay->blocks);
    replay->process = call->event.process;
    log_blocks_apply(&replay->blocks, &call->event, 1);
    return replay->visitor(&call->event, replay->context);
}

static bool visit(struct event_source *events, event_visitor *visitor, void *context,
                  struct error *error)
{
    struct log_source *source = (struct log_source *)events;
    struct replay replay = {.source = source, .visitor = visitor, .context = context};
    CLEANUP(log_decoder_deinit) struct log_decoder decoder;
    log_decoder_init(&decoder, &source->stacks, replay_call, &replay);
    bool read = log_scan(&source->origin, &decoder, error);
    log_blocks_deinit(&replay.blocks);
    return read;
}

static void destroy(struct event_source *events)
{
    struct log_source *source = (struct log_source *)events;
    fd_close(&source->origin.fd);
    g_bytes_unref(source->origin.tail);
    log_stacks_deinit(&source->stacks);
    g_free(source);
}

/* Takes over `stacks`. */
static void offer_events(struct profile *profile, const struct log_origin *origin,
                         struct log_stacks *stacks)
{
    bool is_libmtrace = profile->log->dialect == LOG_LIBMTRACE;
    struct log_source *source = g_new(struct log_source, 1);
    *source = (struct log_source){.source = {.visit = visit,
                                             .destroy = destroy,
                                             .timed = is_libmtrace,
                                             .threaded = is_libmtrace},
                                  .origin = *origin,
                                  .stacks = *stacks,
                                  .process_count = profile->processes->len - 1};
    source->origin.fd = fcntl(origin->fd, F_DUPFD_CLOEXEC, 0);
    source->origin.tail = origin->tail ? g_bytes_ref(origin->tail) : NULL;
    source->origin.name = profile_intern(profile, origin->name);
    source->stacks.profile = NULL;
    *stacks = (struct log_stacks){0};
    profile->events = &source->source;
}

static void note_skipped(struct profile *profile, struct line_tally lines, bool partial,
                         const char *reason)
{
    profile->log->skipped_lines += lines.count;
    if (lines.count)
        profile_note(profile, NO_PROCESS, partial, "Skipped %s %s (%sline %" PRIu64 ").",
                     units_count_of(lines.count, "line").text, reason,
                     lines.count > 1 ? "the first is " : "", lines.first);
}

static void note_text(struct profile *profile, const struct log_decoder *decoder)
{
    if (decoder->dialect == LOG_EMPTY)
        profile_note(
            profile, NO_PROCESS, true,
            "The log is empty. If glibc was to write it, either the program ended by a "
            "kill, _exit or exec before glibc flushed it, or it ran on glibc 2.34 or later "
            "without LD_PRELOAD=libc_malloc_debug.so.0. `heapledger run` has neither "
            "problem.");
    else if (decoder->cut)
        profile_note(profile, NO_PROCESS, true,
                     "The log is cut short, and its last event was dropped. The program may have "
                     "been killed, called _exit or exec, or still be running.");
    g_autofree char *too_long = g_strdup_printf("longer than %d KiB", LOG_LONGEST_LINE >> 10);
    note_skipped(profile, decoder->damaged, true, "with a damaged event");
    note_skipped(profile, decoder->too_long, true, too_long);
    note_skipped(profile, decoder->foreign, false, "of other text");
}

static void note_calls(struct profile *profile, const struct log_books *books)
{
    if (books->missing_frees)
        profile_note(profile, NO_PROCESS, true,
                     "The log lacks the free of %s whose address was handed out again; each counts "
                     "as freed then. Forked processes that share a log cause this.",
                     units_count_of(books->missing_frees, "block").text);
    if (books->unknown_frees)
        profile_note(profile, NO_PROCESS, false,
                     "%s of unknown blocks, which are older than the log or were freed twice.",
                     units_count_of(books->unknown_frees, "free").text);
    if (books->writable_code)
        profile_note(profile, NO_PROCESS, false,
                     "The program made %s both writable and executable.",
                     units_count_of(books->writable_code, "mapping").text);
    if (books->without_backtrace && profile->log->dialect == LOG_LIBMTRACE)
        profile_note(profile, NO_PROCESS, false,
                     "The log has no backtrace for %s; MTRACE_REPORTING_MODE=alloc gives each one.",
                     units_count_of(books->without_backtrace, "allocation").text);
    if (profile->processes->len > 2)
        profile_note(profile, NO_PROCESS, false,
                     "The log starts %u times, and each part counts as a process.",
                     profile->processes->len - 1);
}

/* A log names no command, but its callers may name the program. */
static void name_processes(struct profile *profile, const char *log_name)
{
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct process *process = profile_process(profile, site->process);
        const char *path =
            logged_caller(profile, profile_stack(profile, site->stack)->frame)->module;
        if (path && !process->executable && !logged_module_is_library(path))
            process->executable = process->command = path;
    }
    profile->command = profile_intern(profile, log_name);
}

static bool read_whole(struct profile *profile, const struct log_origin *origin,
                       struct error *error)
{
    struct log_facts *facts = profile->log = g_new0(struct log_facts, 1);
    facts->callers = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct logged_caller)), 1);
    CLEANUP(log_stacks_deinit) struct log_stacks stacks;
    log_stacks_init(&stacks, profile);
    CLEANUP(log_books_deinit) struct log_books books;
    log_books_init(&books, profile);
    CLEANUP(log_decoder_deinit) struct log_decoder decoder;
    struct log_pipeline pipeline;
    log_pipeline_init(&pipeline, &books);
    log_decoder_init(&decoder, &stacks, log_pipeline_push, &pipeline);
    bool read = log_scan(origin, &decoder, error);
    log_pipeline_drain(&pipeline);
    if (!read)
        return false;
    log_books_close(&books);

    facts->dialect = decoder.dialect;
    facts->lines = decoder.lines;
    facts->unknown_frees = books.unknown_frees;
    profile->start_unix_ns = decoder.start_unix_ns;
    name_processes(profile, origin->name);
    note_text(profile, &decoder);
    note_calls(profile, &books);
    if (origin->is_file)
        offer_events(profile, origin, &stacks);
    return true;
}

bool log_file_read(struct profile *profile, const struct log_origin *origin, struct error *error)
{
    g_autoptr(GBytes) tail = origin->is_file ? log_tail_read(origin->fd, origin->size) : NULL;
    struct log_origin whole = *origin;
    whole.tail = tail;
    return read_whole(profile, &whole, error);
}
