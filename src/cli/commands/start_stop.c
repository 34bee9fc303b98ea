/* heapledger start and stop: open and close a window in which new blocks are counted. */
#include "base/cleanup.h"
#include "cli/commands/commands.h"
#include "cli/options/pid.h"
#include "supervisor/attach/pause.h"
#include "supervisor/attach/running.h"

static int change(int argc, char **argv, const char *doc, bool paused, struct error *error)
{
    struct usage usage = {"PID", .doc = doc};
    uint32_t pid = 0;
    CLEANUP(running_deinit) struct running running = {0};
    bool changed = pid_argument_parse(&(struct arguments){0}, &usage, argc, argv, &pid, error) &&
                   running_init(&running, pid, error) && pause_set(running.ledger, paused, error);
    return changed ? 0 : STATUS_ERROR;
}

int command_start(int argc, char **argv, struct error *error)
{
    return change(
        argc, argv,
        "Count new blocks from now on, in every process of the recording that PID belongs to.\v"
        "Examples:\n"
        "  heapledger run --paused -- ./server &\n"
        "  heapledger start $!; sleep 60; heapledger stop $!",
        false, error);
}

int command_stop(int argc, char **argv, struct error *error)
{
    return change(
        argc, argv,
        "Stop counting new blocks, in every process of the recording that PID belongs to. "
        "The program runs on, and a counted block still leaves the figures when it is freed.\v"
        "Examples:\n"
        "  heapledger stop 4711",
        true, error);
}
