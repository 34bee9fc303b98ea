#include "supervisor/attach/attachment.h"

#include "base/cleanup.h"
#include "base/signals.h"
#include "process/inject/refusal.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "scan/hold/shared_words.h"
#include "supervisor/attach/hooking.h"
#include "supervisor/attach/missed_allocators.h"
#include "supervisor/attach/pause.h"
#include "supervisor/attach/running.h"
#include "supervisor/resident/rss_schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* One that is ignored, as SIGHUP is under nohup, stays so. A script's `&` ignores SIGINT too, but
 * whoever sends it then means it. */
static sigset_t ending_signals(void)
{
    sigset_t signals = *SIGNALS(SIGINT, SIGTERM, SIGQUIT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

/* Being suspended would suspend a thread that is borrowed at the time. */
static void block_signals(void)
{
    sigset_t signals = ending_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sigprocmask(SIG_BLOCK, SIGNALS(SIGPIPE, SIGTSTP, SIGXFSZ), NULL);
    hooking_prepare();
}

static bool open_recording(struct attachment *attachment, struct error *error)
{
    uint32_t pid = attachment->options->pid;
    struct recording_options options = attachment->options->recording;
    if (!options.symbols.sysroot)
        options.symbols.sysroot = attachment->paths.sysroot;
    if (attachment->paths.is_foreign && !(options.ledger_dir = target_paths_ledger_dir(
                                              &attachment->paths, options.ledger_dir, error)))
        return false;
    g_autofree char *program = running_program_name(pid);
    g_auto(GStrv) command = proc_load_words(pid, "cmdline");
    return recording_open(&attachment->recording, &options, program, pid,
                          *command ? command : (char *[]){program, NULL},
                          LEDGER_OPTION_NO_CHILDREN | LEDGER_OPTION_NO_EXEC, error);
}

/* In another pid namespace the recorder knows a pid that means nothing here. It does not read the
 * image's again. */
static bool correct_pid(const struct attachment *attachment, struct error *error)
{
    int fd = attachment->recording.workspace.ledger_fd;
    uint32_t pid = attachment->options->pid;
    uint64_t image = shared_long_word(fd, offsetof(struct ledger_header, newest_image));
    if (!image)
        return error_set(
            error, "process %u: the recorder found no memory or disk space to start with", pid);
    uint64_t pid_namespace = pid_namespace_of((uint32_t)getpid());
    return (shared_write(fd, image + offsetof(struct ledger_image, pid_namespace), &pid_namespace,
                         sizeof pid_namespace) &&
            shared_store(fd, image + offsetof(struct ledger_image, pid), pid) &&
            shared_store(fd, offsetof(struct ledger_header, first_pid), pid)) ||
           error_set(error, "%s: cannot write the ledger: %s",
                     attachment->recording.workspace.folder, strerror(errno));
}

static bool hook(struct attachment *attachment, struct error *error)
{
    const struct attachment_options *options = attachment->options;
    g_autofree char *output =
        target_paths_share(&attachment->paths, &attachment->recording.workspace, error);
    if (!output ||
        !hooking_start(&attachment->paths, output, options->hooking, &attachment->pause_ns, error))
        return false;
    if (correct_pid(attachment, error))
        return true;
    hooking_stop(options->pid, options->hooking, &(struct error){{0}});
    return false;
}

/* After an upgrade, the process has the only copy of its program. It stays open for good. */
static void hold_program(struct attachment *attachment)
{
    int fd = proc_open(attachment->options->pid, "exe", O_RDONLY);
    attachment->recording.options.symbols.open_program =
        fd < 0 ? NULL : proc_descriptor_path(PROC_SELF, fd);
}

static void remove_files(struct attachment *attachment)
{
    workspace_remove(&attachment->recording.workspace);
    target_paths_deinit(&attachment->paths);
}

static bool make_way(const struct attachment_options *options, struct error *error)
{
    if (!refusal_foresee(options->pid, error))
        return false;
    CLEANUP(fd_close) int fd = proc_open(options->pid, "mem", O_RDONLY);
    if (fd < 0)
        return refusal_explain(options->pid, errno, error);
    bool is_abandoned = false;
    if (!hooking_check_owner(options->pid, &is_abandoned, error))
        return false;
    /* If that fails, so will hooking, which then says why. */
    if (is_abandoned)
        hooking_stop(options->pid, options->hooking, &(struct error){{0}});
    return true;
}

bool attachment_begin(struct attachment *attachment, const struct attachment_options *options,
                      struct error *error)
{
    *attachment = (struct attachment){.options = options};
    block_signals();
    if (!make_way(options, error))
        return false;
    target_paths_init(&attachment->paths, options->pid);
    if (!open_recording(attachment, error))
        return false;
    if (!hook(attachment, error)) {
        remove_files(attachment);
        return false;
    }
    attachment->memory_fd = proc_open(options->pid, "mem", O_RDONLY);
    hold_program(attachment);
    missed_allocators_note(&attachment->recording.watcher, options->pid);
    return true;
}

/* Nothing is at address zero, which is an error until the memory itself has gone. */
static bool has_memory(int memory_fd)
{
    char byte = 0;
    return memory_fd >= 0 && pread(memory_fd, &byte, 1, 0) != 0;
}

static bool program_runs(const struct attachment *attachment)
{
    return has_memory(attachment->memory_fd);
}

static bool has_new_program(const struct attachment *attachment)
{
    uint32_t pid = attachment->options->pid;
    CLEANUP(fd_close) int fd = proc_open(pid, "mem", O_RDONLY);
    return has_memory(fd) && proc_runs_since(pid, attachment->recording.workspace.start_ns);
}

void attachment_wait(struct attachment *attachment)
{
    struct recording *recording = &attachment->recording;
    snapshot_timer_start(&recording->series);
    uint64_t now_ns = watcher_now(&recording->watcher);
    uint64_t end_ns = now_ns + MIN(attachment->options->duration_ns, UINT64_MAX - now_ns);
    sigset_t endings = ending_signals();
    while (program_runs(attachment)) {
        recording_tick(recording);
        now_ns = watcher_now(&recording->watcher);
        if (now_ns >= end_ns ||
            signals_take(&endings, NULL, MIN(recording_patience_ns(recording), end_ns - now_ns)) >
                0)
            break;
    }
    recording_stop(recording);
    if (!program_runs(attachment))
        return;
    watcher_tick(&recording->watcher);
    rss_schedule_measure_all(&recording->watcher);
}

bool attachment_unhook(struct attachment *attachment, struct error *error)
{
    const struct attachment_options *options = attachment->options;
    struct error cause;
    bool unhooked =
        !program_runs(attachment) || hooking_stop(options->pid, options->hooking, &cause);
    if (!program_runs(attachment)) {
        attachment->was_replaced = has_new_program(attachment);
        watcher_note_end(&attachment->recording.watcher,
                         watcher_now(&attachment->recording.watcher));
        return true;
    }
    if (unhooked)
        return true;
    g_autofree char *ledger =
        g_build_filename(attachment->recording.open_folder, LEDGER_FILE_NAME, NULL);
    pause_set(ledger, true, error);
    return error_set(
        error,
        "%s. The recorder is paused but still hooked; heapledger detach %u removes the hooks",
        cause.message, options->pid);
}

static void note_exec(struct profile *profile)
{
    struct process_id id = {profile->processes->len - 1};
    profile_process(profile, id)->ending = ENDING_REPLACED;
    profile_note(profile, id, false, "The new program runs unrecorded; attach again to record it.");
}

bool attachment_seal(struct attachment *attachment, struct profile *profile, struct error *error)
{
    if (!recording_read(&attachment->recording, profile, false, error))
        return false;
    if (attachment->was_replaced && profile->processes->len > 1)
        note_exec(profile);
    if (!recording_save(&attachment->recording, profile, error))
        return false;
    remove_files(attachment);
    return true;
}
