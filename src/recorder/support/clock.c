#include "recorder/support/clock.h"

#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

typedef int clock_reader(clockid_t clock, struct timespec *now);

static clock_reader *_Atomic reader;
static atomic_bool is_stopped;

void clock_use(void *function)
{
    reader = function;
}

void clock_note_call(long number, long first, long second, long third)
{
    /* Libraries probe for seccomp with a null filter, or with flags that strict mode refuses. */
    bool by_prctl =
        number == SYS_prctl &&
        (((int)first == PR_SET_SECCOMP && ((int)second == SECCOMP_MODE_STRICT || third)) ||
         ((int)first == PR_SET_TSC && (int)second == PR_TSC_SIGSEGV));
    bool by_seccomp =
        number == SYS_seccomp && (((int)first == SECCOMP_SET_MODE_STRICT && !(int)second) ||
                                  ((int)first == SECCOMP_SET_MODE_FILTER && third));
    if (by_prctl || by_seccomp)
        is_stopped = true;
}

uint64_t clock_now_ns(clockid_t clock)
{
    clock_reader *read_clock = reader;
    struct timespec now;
    if (!read_clock || is_stopped || read_clock(clock, &now) != 0)
        return 0;
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
