#include "supervisor/run/supervisor.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/out_of_memory.h"
#include "base/task.h"
#include "base/text.h"
#include "formats/ledger/profile.h"
#include "process/launch/launch.h"
#include "process/launch/witness.h"
#include "process/procfs/survey.h"
#include "supervisor/run/heap_reserve.h"
#include "supervisor/run/wait_only.h"
#include "supervisor/storage/checkpoint.h"
#include "supervisor/storage/folder_recovery.h"
#include "supervisor/storage/sealing.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* A shorter run is over before a second thread would have paid for itself. */
#define PREFETCH_AFTER_NS (3 * MILLISECOND_NS)
/* For descendants that are on their way out with the first process. */
#define STRAGGLER_GRACE_NS (50 * MILLISECOND_NS)
#define FIRST_CHECKPOINT_NS (250 * MILLISECOND_NS)
#define LONGEST_CHECKPOINT_GAP_NS (30 * SECOND_NS)

enum { IDLE_PER_CHECKPOINT = 50, SECOND_LOOK_US = 10000, LONGEST_DEFAULT_NAME = 200 };

static bool prepare(struct supervisor *supervisor, struct error *error)
{
    const struct supervisor_options *options = supervisor->options;
    g_autofree char *default_name =
        g_strdup_printf("%.*s.%d.heap", LONGEST_DEFAULT_NAME, text_basename(options->command[0]),
                        supervisor->first_pid);
    if (!output_init(&supervisor->output, options->output, default_name, error) ||
        !preload_init(&supervisor->preload, error))
        return false;
    if (mode_open_workspace(&options->mode, &supervisor->workspace, &supervisor->output,
                            options->ledger_dir,
                            (options->no_children ? LEDGER_OPTION_NO_CHILDREN : 0) |
                                (options->leaks ? LEDGER_OPTION_LEAKS : 0) |
                                (options->events ? LEDGER_OPTION_EVENTS : 0),
                            error))
        return true;
    preload_deinit(&supervisor->preload);
    return false;
}

static void remove_files(struct supervisor *supervisor)
{
    workspace_remove(&supervisor->workspace);
    workspace_close(&supervisor->workspace);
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
    supervisor->first_pid = supervisor->relay.child = launch.pid;
    if (!prepare(supervisor, error)) {
        launch_cancel(&launch);
        return PROGRAM_OUT_OF_REACH;
    }
    watcher_init(&supervisor->watcher, &supervisor->workspace, command);
    unrecorded_start(&supervisor->watcher.unrecorded, (uint32_t)launch.pid,
                     supervisor->children_are_descendants);
    supervisor->settings = preload_settings(&supervisor->preload, supervisor->workspace.variable,
                                            program->needs_libasan, supervisor->options->leaks);
    exit_handshake_open(&supervisor->handshake, supervisor->workspace.ledger_fd);
    int cause = launch_release(&launch, supervisor->settings);
    if (!cause) {
        wait_only_arm(&supervisor->relay, supervisor->workspace.ledger_fd,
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
    *supervisor = (struct supervisor){.options = options,
                                      .checkpoint_due_ns = FIRST_CHECKPOINT_NS,
                                      .launch_ns = clock_ns(CLOCK_BOOTTIME),
                                      .memory_is_limited = heap_reserve_init(),
                                      .children_are_descendants = !has_children};
    CLEANUP(program_deinit) struct program program = {0};
    enum program_verdict verdict = program_init(&program, options->command[0], error);
    return verdict == PROGRAM_FINE ? launch_program(supervisor, &program, error) : verdict;
}

/* Returns whether any child is left. */
static bool reap(struct supervisor *supervisor)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = watcher_inspect_child(&supervisor->watcher)) > 0) {
        bool is_first = pid == supervisor->relay.child;
        if (relay_reap(&supervisor->relay, pid, &status) <= 0)
            continue;
        if (is_first)
            supervisor->wait_status = status;
        supervisor->reaped_ns = watcher_note_death(&supervisor->watcher, (uint32_t)pid, status);
    }
    return pid == 0;
}

static uint32_t find_survivor(const struct supervisor *supervisor)
{
    struct stat ledger = {0};
    fstat(supervisor->workspace.ledger_fd, &ledger);
    struct survey_marks marks = {ledger.st_ino, LEDGER_FILE_NAME, supervisor->settings[0],
                                 supervisor->launch_ns, (uint32_t)witness_pid()};
    uint32_t pid = watcher_find_running(&supervisor->watcher, supervisor->launch_ns);
    return pid ? pid : survey_find(&marks);
}

static bool descendants_run(struct supervisor *supervisor)
{
    if (supervisor->first_is_leaving)
        return false;
    bool has_children = reap(supervisor);
    if (supervisor->relay.child)
        return true;
    if (supervisor->options->no_children)
        return false;
    if (supervisor->children_are_descendants)
        return has_children;
    if (survey_is_recent(supervisor->survivor, supervisor->launch_ns) ||
        (supervisor->survivor = find_survivor(supervisor)))
        return true;
    /* One look can miss a process in the middle of fork or exec. */
    g_usleep(SECOND_LOOK_US);
    return (supervisor->survivor = find_survivor(supervisor)) != 0;
}

static void recover_folder(struct supervisor *supervisor)
{
    unsigned moves = folder_recovery_check(supervisor->workspace.recovery);
    if (moves == supervisor->folder_moves)
        return;
    supervisor->folder_moves = moves;
    supervisor->checkpoint_due_ns = 0;
    out_of_memory_set_folder(workspace_present_folder(&supervisor->workspace));
    run_status_rewrite(&supervisor->watcher.status);
    supervisor->watcher.saved_ticks = 0;
}

static void checkpoint_if_due(struct supervisor *supervisor)
{
    uint64_t before_ns = watcher_now(&supervisor->watcher);
    if (before_ns < supervisor->checkpoint_due_ns ||
        !workspace_has_only_link(&supervisor->workspace))
        return;
    checkpoint_write(supervisor->workspace.ledger_fd, supervisor->workspace.folder_fd);
    uint64_t now_ns = watcher_now(&supervisor->watcher);
    uint64_t gap_ns = MIN(now_ns, LONGEST_CHECKPOINT_GAP_NS);
    supervisor->checkpoint_due_ns =
        now_ns + MAX(gap_ns, (now_ns - before_ns) * IDLE_PER_CHECKPOINT);
}

static void start_scanner_if_needed(struct supervisor *supervisor)
{
    const struct supervisor_options *options = supervisor->options;
    if (!supervisor->scanner && (options->leaks || scanner_is_wanted(&supervisor->workspace)))
        supervisor->scanner = scanner_create(&supervisor->workspace, &supervisor->mem_fds,
                                             options->suppressions, &options->symbols);
}

static void answer_exit_handshake(struct supervisor *supervisor)
{
    uint32_t caller = exit_handshake_caller(&supervisor->handshake);
    if (!caller)
        return;
    bool is_all_known = watcher_measure_exit(&supervisor->watcher, caller);
    exit_handshake_answer(&supervisor->handshake);
    if (is_all_known && caller == (uint32_t)supervisor->relay.child &&
        supervisor->children_are_descendants)
        early_seal_expect(&supervisor->early_seal, caller, watcher_now(&supervisor->watcher));
}

/* Ticks if it is time to, or sleeps until something happens, for at most `limit_ns`. */
static void step(struct supervisor *supervisor, uint64_t limit_ns)
{
    struct watcher *watcher = &supervisor->watcher;
    answer_exit_handshake(supervisor);
    uint64_t now_ns = watcher_now(watcher);
    /* Running out of memory must not end the supervisor while the program needs it. */
    if (!supervisor->symbolizer && now_ns >= PREFETCH_AFTER_NS && !supervisor->memory_is_limited) {
        supervisor->symbolizer = symbolizer_create(&supervisor->options->symbols);
        supervisor->prefetch =
            prefetch_create(supervisor->workspace.ledger_fd, supervisor->symbolizer);
    }
    start_scanner_if_needed(supervisor);
    if (now_ns >= watcher->due_ns) {
        recover_folder(supervisor);
        watcher_tick(watcher);
        checkpoint_if_due(supervisor);
        now_ns = watcher_now(watcher);
    }
    limit_ns = MIN(limit_ns, early_seal_patience_ns(&supervisor->early_seal, now_ns));
    relay_sleep(&supervisor->relay, MIN(watcher->due_ns - MIN(now_ns, watcher->due_ns), limit_ns));
}

/* Goes on until every descendant has ended, a signal asks for an end, or it is `until_ns`. */
static void follow(struct supervisor *supervisor, uint64_t until_ns)
{
    struct watcher *watcher = &supervisor->watcher;
    while ((supervisor->unfinished = descendants_run(supervisor)) &&
           !supervisor->relay.asked_to_end) {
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
    prefetch_finish(supervisor->prefetch);
    snapshot_timer_stop(&supervisor->series);
    recover_folder(supervisor);
    /* The kernel tells of the survivors only whoever waits for them. */
    if (supervisor->unfinished)
        watcher->largest_resident = 0;
    if (supervisor->unfinished)
        watcher_tick(watcher);
    else
        watcher_note_end(watcher, supervisor->children_are_descendants ? supervisor->reaped_ns
                                                                       : watcher_now(watcher));
}

static void start_series(struct supervisor *supervisor)
{
    g_snprintf(supervisor->open_folder, sizeof supervisor->open_folder, "/proc/self/fd/%d",
               supervisor->workspace.folder_fd);
    snapshot_timer_start(&supervisor->series, supervisor->options->mode.series,
                         supervisor->open_folder, supervisor->output.path,
                         &supervisor->options->symbols);
}

static bool take_early_seal(struct supervisor *supervisor)
{
    struct watcher *watcher = &supervisor->watcher;
    if (!early_seal_is_due(&supervisor->early_seal, watcher_now(watcher), &supervisor->wait_status))
        return false;
    supervisor->first_is_leaving = true;
    supervisor->relay = (struct relay){0};
    supervisor->reaped_ns =
        watcher_note_death(watcher, (uint32_t)supervisor->first_pid, supervisor->wait_status);
    return true;
}

int supervisor_wait(struct supervisor *supervisor)
{
    start_series(supervisor);
    for (reap(supervisor); supervisor->relay.child && !take_early_seal(supervisor);
         reap(supervisor))
        step(supervisor, UINT64_MAX);
    follow(supervisor,
           supervisor->options->wait ? UINT64_MAX : supervisor->reaped_ns + STRAGGLER_GRACE_NS);
    wait_only_disarm();
    /* The end of a namespace's first process kills all the others. */
    supervisor->ends_descendants = supervisor->unfinished && getpid() == 1;
    supervisor->unfinished &= !supervisor->ends_descendants;
    relay_allow_interrupt();
    return supervisor->wait_status;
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
    const struct symbolizer_options *symbols = &supervisor->options->symbols;
    struct ledger_source source = {supervisor->workspace.ledger_fd,
                                   supervisor->workspace.folder,
                                   &supervisor->watcher.status,
                                   .timeline = supervisor->watcher.timeline,
                                   .largest_resident = supervisor->watcher.largest_resident,
                                   .keeps_to_one_core = supervisor->first_is_leaving};
    heap_reserve_for_sealing(source.fd);
    bool readable = ledger_read_profile(profile, &source, error);
    prefetch_destroy(g_steal_pointer(&supervisor->prefetch), symbols->show_progress);
    if (!readable)
        return false;
    if (profile->processes->len == 1) {
        if (!supervisor->unfinished)
            remove_files(supervisor);
        return explain_emptiness(supervisor, profile, error);
    }
    if (supervisor->folder_moves && !profile_is_complete(profile))
        profile_note(profile, (struct process_id){0}, false,
                     "%s was deleted while the program ran. Programs that started after that were "
                     "recorded only if they could reach heapledger through /proc. Choose a place "
                     "that the program leaves alone with -o.",
                     supervisor->workspace.folder);
    if (!supervisor->symbolizer)
        supervisor->symbolizer = symbolizer_create(symbols);
    symbolizer_resolve(supervisor->symbolizer, profile);
    return true;
}

static gpointer save(gpointer data)
{
    struct supervisor *supervisor = data;
    if (!sealing_save(&supervisor->workspace, supervisor->profile, supervisor->output.path,
                      &supervisor->seal_error))
        watcher_save(&supervisor->watcher);
    else if (!supervisor->unfinished)
        remove_files(supervisor);
    return NULL;
}

void supervisor_seal(struct supervisor *supervisor, const struct profile *profile)
{
    supervisor->profile = profile;
    supervisor->seal_error = (struct error){{0}};
    if (supervisor->memory_is_limited ||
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
    workspace_adopt(&supervisor->workspace);
    supervisor->children_are_descendants = false;
    supervisor->relay = (struct relay){0};
    start_series(supervisor);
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
    /* If fork fails, the folder is still there to be read. */
    bool is_follower = supervisor->unfinished && fork() == 0;
    if (is_follower)
        follow_detached(supervisor);
    if (is_follower || !supervisor->unfinished)
        preload_deinit(&supervisor->preload);
    if (is_follower)
        _exit(0);
}
