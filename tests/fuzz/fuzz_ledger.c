/* Whatever the bytes of a ledger, its reader must refuse them or give a profile that can be saved.
 */
#include "base/cleanup.h"
#include "formats/folder/site_selector.h"
#include "formats/heap/check.h"
#include "formats/ledger/profile.h"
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

/* As a supervisor reads it while the program runs. */
static void take_ticks(int fd, uint64_t size)
{
    CLEANUP(ledger_file_deinit) struct ledger_file file;
    ledger_file_init(&file, fd);
    file.budget = size;
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    ledger_file_list_images(&file, offsets);
    for (uint32_t i = 0; i < offsets->len; i++) {
        struct image image;
        if (!ledger_file_image(&file, g_array_index(offsets, uint64_t, i), &image))
            continue;
        CLEANUP(meter_deinit) struct meter meter;
        CLEANUP(site_selector_deinit) struct site_selector selector;
        meter_init(&meter);
        site_selector_init(&selector, &meter, i);
        meter_update(&meter, &file, &image);
        g_autoptr(GPtrArray) selectors = g_ptr_array_new();
        g_ptr_array_add(selectors, &selector);
        site_selectors_add_samples(selectors, &(struct timeline_tick){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(fd_close) int fd = memfd_create("ledger", MFD_CLOEXEC);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        g_error("cannot store the input");
    take_ticks(fd, size);
    /* A command makes it a supervised run, which has a last tick. */
    CLEANUP(run_status_deinit) struct run_status status;
    run_status_create(&status, -1, (char *[]){"program", NULL});
    g_autoptr(GArray) timeline = timeline_create();

    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct ledger_source source = {fd, "input", &status, .timeline = timeline};
    struct error error;
    const char *fault =
        ledger_read_profile(&profile, &source, &error) ? heap_find_fault(&profile) : NULL;
    if (fault)
        g_error("%s", fault);
    if (profile.events)
        profile.events->visit(profile.events, check_event, &profile, &error);
    return 0;
}
