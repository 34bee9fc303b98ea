#include "recorder/support/deferral.h"

#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

bool deferral_takes(int signal)
{
    /* A thread that is stuck there does not put it off twice. */
    if ((!tls.moves && !tls.holds_lock) || tls.deferred_signal == signal)
        return false;
    tls.deferred_signal = signal;
    return true;
}

void deferral_raise(void)
{
    siginfo_t info = {.si_signo = tls.deferred_signal, .si_code = SI_QUEUE};
    info.si_value.sival_int = HOLD_SIGNAL_VALUE;
    if (tls.moves || tls.holds_lock)
        return;
    tls.deferred_signal = 0;
    os_call(rt_tgsigqueueinfo, os_call(getpid), os_call(gettid), info.si_signo, &info);
}
