/* mtrace() and muntrace(), which since glibc 2.34 do nothing in libc itself. */
#include "recorder/events/mtrace_log.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/control.h"
#include "recorder/lifecycle/recording.h"

#include <errno.h>

EXPORT int hl_recorder_open_log(const char *path)
{
    startup();
    int saved_errno = errno;
    recording_hook(true);
    int error = mtrace_log_open(path);
    if (error)
        recording_unhook();
    errno = saved_errno;
    return error;
}

EXPORT int hl_recorder_close_log(void)
{
    int error = mtrace_log_close();
    if (error != ESRCH)
        recording_unhook();
    return error;
}

EXPORT void mtrace(void)
{
    const char *path = secure_getenv("MALLOC_TRACE");
    if (path && *path)
        hl_recorder_open_log(path);
}

EXPORT void muntrace(void)
{
    hl_recorder_close_log();
}
