#include "selection.h"

#include "recorder/support/os.h"

#include <fcntl.h>
#include <string.h>

static _Atomic uint64_t largest[LEDGER_SPACES], latest_resident;

/* The second figure of statm. Zero if /proc is missing. */
static uint64_t resident_bytes(void)
{
    char figures[128] = "";
    long fd = os_call(openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    os_call(read, fd, figures, sizeof figures - 1);
    os_call(close, fd);
    uint64_t pages = 0;
    for (const char *digit = strchr(figures, ' '); digit && *++digit >= '0' && *digit <= '9';)
        pages = 10 * pages + (*digit - '0');
    return pages * os_page_size();
}

static struct choice choose_by_growth(void)
{
    uint64_t now = resident_bytes();
    uint64_t before = atomic_exchange(&latest_resident, now);
    return now > before ? (struct choice){true, before, now} : (struct choice){0};
}

static bool sets_record(_Atomic uint64_t *record, uint64_t size)
{
    uint64_t seen = *record;
    while (size > seen)
        if (atomic_compare_exchange_weak(record, &seen, size))
            return true;
    return false;
}

struct choice selection_choose(const struct settings *settings, const struct event *event)
{
    if (settings->mode == MODE_FULL || event->call >= LEDGER_CALL_COUNT)
        return (struct choice){.backtrace = settings->mode == MODE_FULL};
    enum ledger_space space = ledger_call_space(event->call);
    uint64_t size = event_size_for_libc(event);
    switch (settings->mode) {
    case MODE_WATERMARKS:
        return (struct choice){.backtrace =
                                   size >= settings->low_mark && size <= settings->high_mark};
    case MODE_ATOP:
        /* One failed request for everything would hide all that follow. */
        return (struct choice){.backtrace = event->failed ? size > largest[space]
                                                          : sets_record(&largest[space], size)};
    case MODE_RESIDENT:
        return space == LEDGER_HEAP ? choose_by_growth() : (struct choice){.backtrace = true};
    default:
        return (struct choice){.backtrace = true};
    }
}
