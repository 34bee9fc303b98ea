#include "recorder/events/mtrace_log.h"

#include "recorder/events/mtrace_line.h"
#include "recorder/libc/libc.h"
#include "recorder/support/lock.h"
#include "recorder/support/os.h"
#include "recorder/support/wiped.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define START "= Start\n"
#define END "= End\n"
#define UNFINISHED "@ [0x0] + "

// NOLINTBEGIN(bugprone-reserved-identifier): libc's names
void __libc_freeres(void);
// NOLINTEND(bugprone-reserved-identifier)

enum stage { UNTOUCHED, OPEN, CLOSED };

/* A forked child finds this zeroed. */
struct log_state {
    struct lock lock;
    _Atomic enum stage stage;
    _Atomic long pid;
    atomic_bool missed_calls;
    struct callers callers;
};

static struct log_state *_Atomic state;
/* These need the lock. */
static struct log_file file;
static mtrace_log_opener *permanent_opener;
static const char *permanent_name;

static int start_log(mtrace_log_opener *opener, const char *name)
{
    if (state->stage == OPEN)
        return EBUSY;
    log_file_close(&file);
    int error = opener(&file, name);
    if (!error)
        log_file_append(&file, START, sizeof START - 1);
    state->pid = os_call(getpid);
    state->missed_calls = false;
    state->stage = error ? CLOSED : OPEN;
    return error;
}

static void write_event(const struct event *event)
{
    static char buffer[MTRACE_MAX_TEXT];
    if (!mtrace_line_is_due(event) || (state->stage != OPEN && !permanent_opener))
        return;
    if (!lock_acquire(&state->lock)) {
        state->missed_calls = true;
        return;
    }
    if (state->stage == UNTOUCHED)
        start_log(permanent_opener, permanent_name);
    if (state->stage == OPEN) {
        struct text text = text_in(buffer, sizeof buffer);
        mtrace_line_add(&text, &state->callers, event);
        log_file_append(&file, text.bytes, text.length);
    }
    lock_release(&state->lock);
}

static bool lock_state(void)
{
    struct log_state *none = NULL;
    if (!state)
        atomic_compare_exchange_strong(&state, &none, wiped_create(sizeof *state));
    return state && lock_acquire(&state->lock);
}

static int open_with(mtrace_log_opener *opener, const char *name)
{
    int error = ENOMEM;
    if (lock_state()) {
        error = permanent_opener ? EBUSY : start_log(opener, name);
        lock_release(&state->lock);
    }
    if (!error && !events_connect(EVENTS_TO_LOG, write_event))
        state->missed_calls = true;
    return error;
}

static int open_plainly(struct log_file *log, const char *path)
{
    return log_file_open(log, path, 0);
}

int mtrace_log_open(const char *path)
{
    return open_with(open_plainly, path);
}

int mtrace_log_open_permanent(mtrace_log_opener *opener, const char *name)
{
    int error = open_with(opener, name);
    if (!error) {
        permanent_name = name;
        permanent_opener = opener;
    }
    return error;
}

static bool lock_open_log(void)
{
    if (!state || state->stage != OPEN || state->pid != os_call(getpid) ||
        !lock_acquire(&state->lock))
        return false;
    if (state->stage == OPEN)
        return true;
    lock_release(&state->lock);
    return false;
}

/* The form has no word for missing calls, but readers take an unfinished line to mean that. */
static void finish_file(void)
{
    log_file_set_trailer(&file, state->missed_calls ? UNFINISHED : END);
}

int mtrace_log_close(void)
{
    if (permanent_opener || !lock_open_log())
        return ESRCH;
    events_disconnect(EVENTS_TO_LOG);
    finish_file();
    int error = file.failed || state->missed_calls ? EIO : 0;
    log_file_close(&file);
    callers_deinit(&state->callers);
    state->stage = CLOSED;
    lock_release(&state->lock);
    return error;
}

bool mtrace_log_prepare_to_end(void)
{
    if (!lock_open_log())
        return false;
    finish_file();
    lock_release(&state->lock);
    return true;
}

void mtrace_log_carry_on(void)
{
    if (lock_open_log()) {
        log_file_set_trailer(&file, NULL);
        lock_release(&state->lock);
    }
}

static bool is_only_thread(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat tasks = {0};
    os_call(newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    return tasks.st_nlink == LINKS_WITH_ONE_THREAD;
}

/* As under glibc's tracer, libc frees its own buffers, so that they do not look like leaks. */
static void end_at_exit(void *unused)
{
    (void)unused;
    if (!libc_is_musl() && state->pid == os_call(getpid) && is_only_thread())
        __libc_freeres();
    mtrace_log_prepare_to_end();
}

/* A handler that is added now runs after every module's destructors. */
__attribute__((destructor)) static void arrange_end(void)
{
    if (state && state->stage == OPEN && libc_in_use()->after_destructors(end_at_exit) != 0)
        mtrace_log_prepare_to_end();
}
