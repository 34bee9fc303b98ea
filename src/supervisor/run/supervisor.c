#include "supervisor/run/supervisor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/out_of_memory.h"
#include "base/task.h"
#include "base/text.h"
#include "plan/named/named.h"
#include "process/launch/launch.h"
#include "supervisor/resident/rss_schedule.h"
#include "supervisor/run/wait_only.h"
#include "supervisor/storage/heap_reserve.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

/* For descendants that are on their way out with the first process. */
#define STRAGGLER_GRACE_NS (50 * MILLISECOND_NS)

static bool prepare(struct supervisor *supervisor, struct error *error)
{
    const struct supervisor_options *options = supervisor->options;
    uint32_t flags = (options->no_children ? LEDGER_OPTION_NO_CHILDREN : 0) |
                     (options->leaks ? LEDGER_OPTION_LEAKS : 0) |
                     (options->events ? LEDGER_OPTION_EVENTS : 0);
    if (!preload_init(&supervisor->preload, error))
        return false;
    if (recording_open(&supervisor->recording, &options->recording,
                       text_basename(options->command[0]), (uint32_t)supervisor->first_pid,
                       options->command, flags, error))
        return true;
    preload_deinit(&supervisor->preload);
    return false;
}

static void start_planner(struct supervisor *supervisor)
{
    struct plan_options options = {supervisor->options->recording.symbols,
                                   supervisor->options->allocators};
    supervisor->planner = planner_create(supervisor->recording.workspace.ledger_fd, &options);
    supervisor->catcher =
        catcher_create(&supervisor->recording.workspace, supervisor->preload.library, &options);
}

static void remove_files(struct supervisor *supervisor)
{
    catcher_destroy(g_steal_pointer(&supervisor->catcher), false);
    planner_destroy(g_steal_pointer(&supervisor->planner), false);
    workspace_remove(&supervisor->recording.workspace);
    preload_deinit(&supervisor->preload);
}

static enum program_verdict launch_program(struct supervisor *supervisor,
                                           const struct program *program, struct error *error)
{
    char **command = supervisor->options->command;
    sigset_t signals = task_blockable_signals();
    struct launch launch;
    if (!launch_hold(&launch, program->path, command, &signals, error))
        return PROGRAM_OUT_OF_REACH;
    supervisor->first_pid = supervisor->descendants.relay.child = launch.pid;
    if (!prepare(supervisor, error)) {
        launch_cancel(&launch);
        return PROGRAM_OUT_OF_REACH;
    }
    struct watcher *watcher = &supervisor->recording.watcher;
    watcher->unrecorded = (struct unrecorded){&watcher->file,
                                              watcher->workspace,
                                              .is_wanted = !supervisor->options->no_children,
                                              .owns_orphans = supervisor->descendants.are_children,
                                              .first_pid = (uint32_t)launch.pid,
                                              .parents = g_hash_table_new(NULL, NULL)};
    supervisor->descendants.settings =
        preload_settings(&supervisor->preload, supervisor->recording.workspace.variable,
                         program->needs_libasan, supervisor->options->leaks);
    exit_handshake_open(&supervisor->handshake, supervisor->recording.workspace.ledger_fd);
    start_planner(supervisor);
    if (program->static_file)
        catcher_expect_first(supervisor->catcher, launch.pid, program->static_file, command);
    int cause = launch_release(&launch, supervisor->descendants.settings);
    if (!cause) {
        wait_only_arm(&supervisor->descendants.relay, supervisor->recording.workspace.ledger_fd,
                      supervisor->options->wait);
        return PROGRAM_FINE;
    }
    exit_handshake_close(&supervisor->handshake);
    remove_files(supervisor);
    error_set(error, "%s: cannot be run: %s", program->path,
              cause == ENOENT ? "its loader is missing" : strerror(cause));
    return cause == ENOENT ? PROGRAM_NOT_FOUND : PROGRAM_NOT_EXECUTABLE;
}

enum program_verdict supervisor_start(struct supervisor *supervisor,
                                      const struct supervisor_options *options, struct error *error)
{
    /* A shell that execs heapledger hands its own children down. */
    siginfo_t child;
    bool has_children = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    *supervisor = (struct supervisor){
        .options = options,
        .mem_fds = mem_fd_cache_create(),
        .descendants = {&supervisor->recording.watcher, .launch_ns = clock_ns(CLOCK_BOOTTIME),
                        .only_first = options->no_children, .are_children = !has_children}};
    CLEANUP(program_deinit) struct program program = {0};
    enum program_verdict verdict = program_init(&program, options->command[0], error);
    return verdict == PROGRAM_FINE ? launch_program(supervisor, &program, error) : verdict;
}

static void start_scanner_if_needed(struct supervisor *supervisor)
{
    const struct supervisor_options *options = supervisor->options;
    if (!supervisor->scanner &&
        (options->leaks || scanner_is_wanted(&supervisor->recording.workspace)))
        supervisor->scanner = scanner_create(&supervisor->recording.workspace, supervisor->mem_fds,
                                             options->suppressions, &options->recording.symbols);
}

static void answer_exit_handshake(struct supervisor *supervisor)
{
    uint32_t caller = exit_handshake_caller(&supervisor->handshake);
    if (!caller)
        return;
    bool is_all = descendants_measure_exit(&supervisor->descendants, caller);
    exit_handshake_answer(&supervisor->handshake);
    if (is_all)
        early_seal_expect(&supervisor->early_seal, caller,
                          watcher_now(&supervisor->recording.watcher));
}

/* Ticks if it is time to, or sleeps until something happens, for at most `limit_ns`. */
static void step(struct supervisor *supervisor, uint64_t limit_ns)
{
    struct recording *recording = &supervisor->recording;
    answer_exit_handshake(supervisor);
    start_scanner_if_needed(supervisor);
    if (recording_tick(recording))
        descendants_search(&supervisor->descendants);
    limit_ns = MIN(limit_ns, early_seal_patience_ns(&supervisor->early_seal,
                                                    watcher_now(&recording->watcher)));
    relay_sleep(&supervisor->descendants.relay, MIN(recording_patience_ns(recording), limit_ns));
}

/* Goes on until every descendant has ended, a signal asks for an end, or it is `until_ns`. */
static void follow(struct supervisor *supervisor, uint64_t until_ns)
{
    struct descendants *descendants = &supervisor->descendants;
    struct watcher *watcher = &supervisor->recording.watcher;
    while (
        (supervisor->unfinished = !supervisor->first_is_leaving && descendants_run(descendants)) &&
        !descendants->relay.asked_to_end) {
        uint64_t now_ns = watcher_now(watcher);
        if (scanner_is_busy_with_deaths(supervisor->scanner))
            until_ns = MAX(until_ns, now_ns + STRAGGLER_GRACE_NS);
        if (now_ns >= until_ns)
            break;
        step(supervisor, until_ns - now_ns);
    }
    /* A second Ctrl-C does not wait for the verdict. */
    if (scanner_is_busy_with_deaths(supervisor->scanner))
        relay_allow_interrupt();
    exit_handshake_close(&supervisor->handshake);
    scanner_destroy(g_steal_pointer(&supervisor->scanner));
    recording_stop(&supervisor->recording);
    if (!supervisor->unfinished) {
        watcher_note_end(watcher,
                         descendants->are_children ? descendants->reaped_ns : watcher_now(watcher));
        return;
    }
    /* The kernel tells of the survivors only whoever waits for them. */
    watcher->largest_resident = 0;
    watcher_tick(watcher);
    rss_schedule_measure_most_urgent(watcher);
}

static bool take_early_seal(struct supervisor *supervisor)
{
    struct watcher *watcher = &supervisor->recording.watcher;
    if (!early_seal_is_due(&supervisor->early_seal, watcher_now(watcher),
                           &supervisor->descendants.wait_status))
        return false;
    supervisor->first_is_leaving = true;
    supervisor->descendants.relay = (struct relay){0};
    supervisor->descendants.reaped_ns = watcher_note_death(watcher, (uint32_t)supervisor->first_pid,
                                                           supervisor->descendants.wait_status);
    return true;
}

int supervisor_wait(struct supervisor *supervisor)
{
    snapshot_timer_start(&supervisor->recording.series);
    struct descendants *descendants = &supervisor->descendants;
    for (descendants_reap(descendants); descendants->relay.child && !take_early_seal(supervisor);
         descendants_reap(descendants))
        step(supervisor, UINT64_MAX);
    follow(supervisor, supervisor->options->wait
                           ? UINT64_MAX
                           : supervisor->descendants.reaped_ns + STRAGGLER_GRACE_NS);
    out_of_memory_set_action(NULL);
    /* The end of a namespace's first process kills all the others. */
    supervisor->ends_descendants = supervisor->unfinished && getpid() == 1;
    supervisor->unfinished &= !supervisor->ends_descendants;
    relay_allow_interrupt();
    return supervisor->descendants.wait_status;
}

static bool explain_emptiness(const struct supervisor *supervisor, const struct profile *profile,
                              struct error *error)
{
    const char *name = supervisor->options->command[0];
    if (profile->notes->len > 1)
        return error_set(error, "%s: nothing was recorded. %s", name,
                         g_array_index(profile->notes, struct note, 1).text);
    return error_set(error,
                     "%s: nothing was recorded: it ended while loading, or its loader does not "
                     "preload glibc libraries",
                     name);
}

bool supervisor_read(struct supervisor *supervisor, struct profile *profile, struct error *error)
{
    if (!recording_read(&supervisor->recording, profile, supervisor->first_is_leaving, error))
        return false;
    if (profile->processes->len > 1) {
        named_allocators_note_missing(supervisor->options->allocators, profile);
        return true;
    }
    if (!supervisor->unfinished)
        remove_files(supervisor);
    return explain_emptiness(supervisor, profile, error);
}

static gpointer save(gpointer data)
{
    struct supervisor *supervisor = data;
    if (recording_save(&supervisor->recording, supervisor->profile, &supervisor->seal_error) &&
        !supervisor->unfinished)
        remove_files(supervisor);
    return NULL;
}

void supervisor_seal(struct supervisor *supervisor, const struct profile *profile)
{
    supervisor->profile = profile;
    supervisor->seal_error = (struct error){{0}};
    if (supervisor->recording.memory_is_limited ||
        !task_start(&supervisor->sealer, TASK_OTHER_CORE, save, supervisor))
        save(supervisor);
}

bool supervisor_await_seal(struct supervisor *supervisor, struct error *error)
{
    task_finish(&supervisor->sealer);
    return !supervisor->seal_error.message[0] ||
           error_set(error, "%s", supervisor->seal_error.message);
}

/* The descendants are not this process's children, so how they end is not seen. */
static void follow_detached(struct supervisor *supervisor)
{
    setsid();
    heap_reserve_release();
    launch_silence(STDERR_FILENO);
    sigset_t signals = task_blockable_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    workspace_adopt(&supervisor->recording.workspace);
    start_planner(supervisor);
    supervisor->descendants.are_children = false;
    supervisor->descendants.relay = (struct relay){0};
    snapshot_timer_start(&supervisor->recording.series);
    follow(supervisor, UINT64_MAX);

    struct profile profile;
    struct error error;
    profile_init(&profile);
    if (!supervisor_read(supervisor, &profile, &error))
        return;
    supervisor_seal(supervisor, &profile);
    supervisor_await_seal(supervisor, &error);
}

void supervisor_finish(struct supervisor *supervisor)
{
    if (supervisor->first_is_leaving)
        TEMP_FAILURE_RETRY(waitpid(supervisor->first_pid, NULL, 0));
    catcher_destroy(g_steal_pointer(&supervisor->catcher), supervisor->unfinished);
    planner_destroy(g_steal_pointer(&supervisor->planner), supervisor->unfinished);
    /* If fork fails, the folder is still there to be read. */
    bool is_follower = supervisor->unfinished && fork() == 0;
    if (is_follower)
        follow_detached(supervisor);
    if (is_follower || !supervisor->unfinished)
        preload_deinit(&supervisor->preload);
    if (is_follower)
        _exit(0);
}
