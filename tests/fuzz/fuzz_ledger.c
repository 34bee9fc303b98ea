/* Whatever the bytes of a ledger, its reader must refuse them or give a profile that can be saved.
 */
#include "base/cleanup.h"
#include "formats/heap_check.h"
#include "formats/ledger_profile.h"
#include "formats/timeline.h"
#include "profile/event.h"

#include <sys/mman.h>

static bool check_event(const struct event *event, void *context)
{
    const struct profile *profile = context;
    if (!event->process.index || event->process.index >= profile->processes->len ||
        event->stack.index >= profile->stacks->len)
        g_error("an event names what the profile lacks");
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(fd_close) int fd = memfd_create("ledger", MFD_CLOEXEC);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        g_error("cannot store the input");
    /* A command makes it a supervised run, which has a last tick. */
    CLEANUP(run_status_deinit) struct run_status status;
    run_status_create(&status, -1, (char *[]){"program", NULL});
    g_autoptr(GArray) timeline = timeline_create();

    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct ledger_source source = {fd, "input", &status, timeline};
    struct error error;
    const char *fault =
        ledger_read_profile(&profile, &source, &error) ? heap_find_fault(&profile) : NULL;
    if (fault)
        g_error("%s", fault);
    if (profile.events)
        profile.events->visit(profile.events, check_event, &profile, &error);
    return 0;
}
