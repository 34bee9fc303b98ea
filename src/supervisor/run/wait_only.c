#include "supervisor/run/wait_only.h"

#include "base/clock.h"
#include "base/out_of_memory.h"
#include "base/task.h"
#include "process/launch/witness.h"
#include "supervisor/run/planner.h"
#include "supervisor/storage/extender.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ARGUMENT_PID, ARGUMENT_LEDGER, ARGUMENT_WHOM, ARGUMENT_MESSAGE, ARGUMENT_COUNT };

static const struct relay *armed_relay;
static int armed_fd;
static bool armed_for_all;

static void wait_for_end(pid_t child, bool for_all)
{
    static const char notice[] = "heapledger: out of memory, so the timeline ends here; the "
                                 "program runs on and is still recorded\n";
    struct relay relay = {.child = child};
    for (bool told = false;; told = true) {
        int status = 0;
        pid_t reaped = 0;
        while ((reaped = relay_reap(&relay, -1, &status)) > 0) {
        }
        if (reaped < 0 || (!relay.child && (!for_all || relay.asked_to_end)))
            return;
        if (!told)
            (void)!write(STDERR_FILENO, notice, strlen(notice));
        relay_sleep(&relay, SECOND_NS);
    }
}

static void exec_self(const char *message)
{
    pid_t child = armed_relay->child;
    char pid[16], ledger[16];
    snprintf(pid, sizeof pid, "%d", child);
    snprintf(ledger, sizeof ledger, "%d", armed_fd);
    sigset_t signals = task_blockable_signals();
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    fcntl(armed_fd, F_SETFD, 0);
    execl("/proc/self/exe", "heapledger", WAIT_ONLY_OPTION, pid, ledger,
          armed_for_all ? "all" : "first", message, NULL);
    wait_for_end(child, armed_for_all);
}

void wait_only_arm(const struct relay *relay, int ledger_fd, bool waits_for_all)
{
    armed_relay = relay;
    armed_fd = ledger_fd;
    armed_for_all = waits_for_all;
    out_of_memory_set_action(exec_self);
}

bool wait_only_run(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT)
        return false;
    witness_start();
    int ledger_fd = (int)strtol(argv[ARGUMENT_LEDGER], NULL, 10);
    planner_withdraw(ledger_fd);
    struct extender *extender = extender_create(ledger_fd);
    wait_for_end((pid_t)strtol(argv[ARGUMENT_PID], NULL, 10),
                 strcmp(argv[ARGUMENT_WHOM], "all") == 0);
    extender_destroy(extender);
    fputs(argv[ARGUMENT_MESSAGE], stderr);
    return true;
}
