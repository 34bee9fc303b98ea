/* libmtraceall.so: one mtrace log for each process image, named after MALLOC_TRACE_ALL. */
#include "recorder/events/mtrace_log.h"
#include "recorder/lifecycle/environment.h"
#include "recorder/lifecycle/front_end.h"
#include "recorder/lifecycle/recording.h"
#include "recorder/lifecycle/startup.h"
#include "recorder/support/map.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <unistd.h>

#define VARIABLE "MALLOC_TRACE="

enum { SUFFIX_LETTERS = 6, MOST_TRIES = 100 };

static const char *given_prefix;
/* The program may change its directory before it forks. */
static char absolute_prefix[PATH_MAX];
/* It is part of the environment, so a forked child's new name shows there too. */
static char variable[sizeof VARIABLE + PATH_MAX];

static void add_suffix(struct text *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    uint64_t now_ns = os_now_ns(CLOCK_REALTIME);
    text_add(name, ".");
    text_add_number(name, now_ns / 1000000000, 10);
    text_add(name, ".");
    text_add_number(name, os_call(getpid), 10);
    text_add(name, ".");
    uint64_t random = hash_mix(hash_mix(now_ns) ^ (uintptr_t)name);
    for (int i = 0; i < SUFFIX_LETTERS; i++, random /= sizeof letters - 1)
        text_add_bytes(name, &letters[random % (sizeof letters - 1)], 1);
}

static int open_unique(struct log_file *file, const char *prefix)
{
    int error = EEXIST;
    for (int tries = 0; error == EEXIST && tries < MOST_TRIES; tries++) {
        struct text text = text_in(variable, sizeof variable);
        text_add(&text, VARIABLE);
        text_add(&text, given_prefix ? given_prefix : prefix);
        add_suffix(&text);
        error = text.cut ? ENAMETOOLONG
                         : log_file_open(file, variable + sizeof VARIABLE - 1, LOG_FILE_UNIQUE);
    }
    given_prefix = NULL;
    return error;
}

/* Not by putenv(), which allocates, and which a shell may have replaced with its own. */
static void publish_variable(void)
{
    size_t count = 0;
    for (; environ[count]; count++) {
        if (text_starts_with(environ[count], VARIABLE)) {
            environ[count] = variable;
            return;
        }
    }
    char **longer = memory_create((count + 2) * sizeof *longer);
    if (!longer)
        return;
    for (size_t i = 0; i < count; i++)
        longer[i] = environ[i];
    longer[count] = variable;
    environ = longer;
}

void front_end_start(char **environment, char **arguments)
{
    (void)arguments;
    given_prefix = environment_find(environment, "MALLOC_TRACE_ALL=");
}

/* The log starts here and not at the first call, or the pool that the C++ runtime sets aside
 * before this would look like a leak. */
__attribute__((constructor)) static void start_log(void)
{
    int saved_errno = errno;
    startup();
    if (given_prefix && *given_prefix && environ) {
        struct text prefix = text_in(absolute_prefix, sizeof absolute_prefix);
        text_add_absolute(&prefix, given_prefix);
        recording_hook(true);
        if (mtrace_log_open_permanent(open_unique, absolute_prefix) == 0)
            publish_variable();
        else
            recording_unhook();
    }
    errno = saved_errno;
}
