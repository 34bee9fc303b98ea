/* libmtrace.so: writes each call as it happens, and a backtrace for those that the mode picks. */
#include "lines.h"
#include "recorder/events/log_file.h"
#include "recorder/lifecycle/front_end.h"
#include "recorder/lifecycle/recording.h"
#include "recorder/lifecycle/thread.h"
#include "recorder/support/os.h"
#include "recorder/support/wiped.h"
#include "selection.h"

#include <fcntl.h>

/* A forked child finds this zeroed, and starts a log of its own. */
struct image_log {
    struct lock lock;
    bool tried, open;
    struct callers callers;
    uint64_t function_count;
};

static struct settings settings;
static char log_prefix[PATH_MAX]; /* Empty for standard error. */
static struct image_log *state;

/* These need the lock. */
static struct log_file file;
static char buffer[8 * CALLER_MAX_TEXT];
static struct text output;

static void tell(const char *before, const char *path, const char *after)
{
    struct text line = text_in(buffer, sizeof buffer);
    text_add(&line, before);
    text_add(&line, path);
    text_mask_controls(&line, 0);
    text_add(&line, after);
    os_write(2, line.bytes, line.length, OS_AT_POSITION);
}

static bool open_log(void)
{
    static char path[PATH_MAX];
    if (!log_prefix[0])
        return file.is_stream || log_file_open_standard_error(&file);
    struct text text = text_in(path, sizeof path);
    text_add(&text, log_prefix);
    text_add_number(&text, os_call(getpid), 10);
    log_file_close(&file);
    /* Anyone can foresee the name, and may have put a link there. */
    bool opened = !text.cut;
    if (opened) {
        os_call(unlinkat, AT_FDCWD, path, 0);
        opened = log_file_open(&file, path, LOG_FILE_UNIQUE | LOG_FILE_STREAM) == 0;
    }
    if (opened)
        tell("*** Trace file name: `tailf ", path, "'\n");
    else
        tell("libmtrace: not tracing: cannot create ", path, "; check MTRACE_LOG_DIR\n");
    return opened;
}

static bool log_is_open(void)
{
    if (!state->tried)
        state->open = open_log();
    state->tried = true;
    return state->open;
}

static void flush(void)
{
    log_file_append(&file, output.bytes, output.length);
    output = text_in(buffer, sizeof buffer);
}

static void write_frame(const struct caller *caller, struct text *text)
{
    if (settings.readable) {
        lines_add_readable_frame(text, caller);
        return;
    }
    lines_add_function(&output, caller, state->function_count);
    lines_add_compact_frame(text, caller, state->function_count++);
}

static void add_backtrace(const struct trail *trail)
{
    uint64_t left = settings.depth;
    for (const struct trail_frame *frame = trail_leaf(trail); left && frame != trail->frames;
         frame--) {
        if (!frame->frame || !frame->at.pc)
            continue;
        if (output.capacity - output.length < 2UL * CALLER_MAX_TEXT)
            flush();
        callers_add_text(&state->callers, arch_strip_return_address(frame->at.pc), write_frame,
                         &output);
        left--;
    }
}

static void write_locked(const struct event *event, struct choice choice, const struct trail *trail)
{
    output = text_in(buffer, sizeof buffer);
    lines_add_call(&output, event, settings.readable);
    if (choice.resident_now)
        lines_add_resident(&output, choice.resident_before, choice.resident_now);
    if (trail)
        add_backtrace(trail);
    flush();
    if (event_is_free(event))
        callers_note_free(&state->callers, event->old);
}

/* For a signal handler that has interrupted the lock's holder. The call's line needs nothing that
 * the lock guards but the file, to which it is one write. */
static COLD void write_without_lock(const struct event *event)
{
    char bytes[LINES_MAX_CALL_TEXT];
    struct text line = text_in(bytes, sizeof bytes);
    lines_add_call(&line, event, settings.readable);
    log_file_append(&file, line.bytes, line.length);
}

static void write_event(const struct event *event)
{
    if (event->call == LEDGER_CALL_BRK)
        return;
    struct choice choice = selection_choose(&settings, event);
    /* Unwinding takes the process's lock, so it comes before this one. */
    struct thread *thread = choice.backtrace && settings.depth ? thread_enter() : NULL;
    bool unwound = thread && unwind(&thread->unwinder, &event->caller);
    if (lock_acquire(&state->lock)) {
        if (log_is_open())
            write_locked(event, choice, unwound ? &thread->unwinder.trail : NULL);
        lock_release(&state->lock);
    } else if (state->open) {
        write_without_lock(event);
    }
    if (thread)
        thread_leave(thread);
}

void front_end_start(char **environment, char **arguments)
{
    if (!environment)
        return;
    settings = settings_read(environment);
    if (settings.log_dir) {
        struct text prefix = text_in(log_prefix, sizeof log_prefix);
        text_add_absolute(&prefix, settings.log_dir);
        text_add(&prefix, log_prefix[prefix.length - 1] == '/' ? "mtrace-" : "/mtrace-");
        text_add(&prefix, text_base_name(arguments[0] ? arguments[0] : ""));
        text_add(&prefix, "-");
    }
    state = wiped_create(sizeof *state);
    if (state && log_is_open() && recording_start(NULL, arguments, false))
        events_connect(EVENTS_TO_FRONT_END, write_event);
}
