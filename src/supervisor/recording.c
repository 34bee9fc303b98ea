#include "supervisor/recording.h"

#include "base/clock.h"
#include "base/out_of_memory.h"
#include "formats/heap/file.h"
#include "formats/ledger/profile.h"
#include "process/procfs/proc_file.h"
#include "supervisor/resident/rss_schedule.h"
#include "supervisor/storage/checkpoint.h"
#include "supervisor/storage/folder_recovery.h"
#include "supervisor/storage/heap_reserve.h"

/* A shorter run is over before a second thread would have paid for itself. */
#define PREFETCH_AFTER_NS (3 * MILLISECOND_NS)
#define FIRST_CHECKPOINT_NS (250 * MILLISECOND_NS)
#define LONGEST_CHECKPOINT_GAP_NS (30 * SECOND_NS)

enum { IDLE_PER_CHECKPOINT = 50, LONGEST_DEFAULT_NAME = 200 };

bool recording_open(struct recording *recording, const struct recording_options *options,
                    const char *program, uint32_t pid, char **command, uint32_t flags,
                    struct error *error)
{
    *recording = (struct recording){.options = *options,
                                    .memory_is_limited = heap_reserve_init(),
                                    .checkpoint_due_ns = FIRST_CHECKPOINT_NS};
    g_autofree char *name = g_strdup_printf("%.*s.%u.heap", LONGEST_DEFAULT_NAME, program, pid);
    if (!output_init(&recording->output, options->output, name, error))
        return false;
    if (options->series.every_ns && !recording->output.path)
        return error_set(error, "%s: --every needs a file to name its snapshots after",
                         recording->output.name);
    flags |= (options->paused ? LEDGER_OPTION_PAUSED : 0) |
             (options->no_python ? LEDGER_OPTION_NO_PYTHON : 0);
    struct ledger_request request = {options->ledger_dir, flags, options->sample_interval};
    if (!workspace_open(&recording->workspace, &recording->output, request, error))
        return false;
    recording->open_folder = proc_descriptor_path(PROC_SELF, recording->workspace.folder_fd);
    recording->series =
        (struct snapshot_timer){options->series, &recording->options.symbols,
                                recording->open_folder, .output = recording->output.path};
    watcher_init(&recording->watcher, &recording->workspace, command);
    return true;
}

static void recover_folder(struct recording *recording)
{
    unsigned moves = folder_recovery_check(recording->workspace.recovery);
    if (moves == recording->folder_moves)
        return;
    recording->folder_moves = moves;
    recording->checkpoint_due_ns = 0;
    out_of_memory_set_folder(workspace_present_folder(&recording->workspace));
    run_status_rewrite(&recording->watcher.status);
    pages_file_rewrite(&recording->watcher.pages, recording->workspace.folder_fd);
    recording->watcher.saved_ticks = 0;
}

static void checkpoint(struct recording *recording)
{
    if (!workspace_has_only_link(&recording->workspace))
        return;
    uint64_t before_ns = watcher_now(&recording->watcher);
    checkpoint_write(recording->workspace.ledger_fd, recording->workspace.folder_fd);
    uint64_t now_ns = watcher_now(&recording->watcher);
    uint64_t gap_ns = MIN(now_ns, LONGEST_CHECKPOINT_GAP_NS);
    recording->checkpoint_due_ns = now_ns + MAX(gap_ns, (now_ns - before_ns) * IDLE_PER_CHECKPOINT);
}

bool recording_tick(struct recording *recording)
{
    uint64_t now_ns = watcher_now(&recording->watcher);
    /* Running out of memory must not end the supervisor while the program needs it. */
    if (!recording->symbolizer && now_ns >= PREFETCH_AFTER_NS && !recording->memory_is_limited) {
        recording->symbolizer = symbolizer_create(&recording->options.symbols);
        recording->prefetch =
            prefetch_create(recording->workspace.ledger_fd, recording->symbolizer);
    }
    if (now_ns < recording->watcher.due_ns)
        return false;
    recover_folder(recording);
    watcher_tick(&recording->watcher);
    summing_do_if_due(&recording->summing, &recording->watcher);
    rss_schedule_measure_most_urgent(&recording->watcher);
    if (now_ns >= recording->checkpoint_due_ns)
        checkpoint(recording);
    return true;
}

uint64_t recording_patience_ns(const struct recording *recording)
{
    uint64_t now_ns = watcher_now(&recording->watcher);
    return MAX(recording->watcher.due_ns, now_ns) - now_ns;
}

void recording_stop(struct recording *recording)
{
    prefetch_finish(recording->prefetch);
    summing_deinit(&recording->summing);
    task_finish(&recording->series.task);
    recover_folder(recording);
}

bool recording_read(struct recording *recording, struct profile *profile, bool keeps_to_one_core,
                    struct error *error)
{
    const struct symbolizer_options *symbols = &recording->options.symbols;
    struct ledger_source source = {recording->workspace.ledger_fd,
                                   recording->workspace.folder,
                                   &recording->watcher.status,
                                   .timeline = recording->watcher.timeline,
                                   .history = &recording->watcher.history,
                                   .pages = &recording->watcher.pages,
                                   .largest_resident = recording->watcher.largest_resident,
                                   .keeps_to_one_core = keeps_to_one_core};
    heap_reserve_for_sealing(source.fd);
    bool readable = ledger_read_profile(profile, &source, error);
    prefetch_destroy(g_steal_pointer(&recording->prefetch), symbols->show_progress);
    if (!readable)
        return false;
    if (recording->folder_moves && profile->processes->len > 1 && !profile_is_complete(profile))
        profile_note(profile, (struct process_id){0}, false,
                     "%s was deleted while the program ran. Programs that started after that were "
                     "recorded only if they could reach heapledger through /proc. Choose a place "
                     "that the program leaves alone with -o.",
                     recording->workspace.folder);
    if (!recording->symbolizer)
        recording->symbolizer = symbolizer_create(symbols);
    symbolizer_resolve(recording->symbolizer, profile);
    return true;
}

bool recording_save(struct recording *recording, const struct profile *profile, struct error *error)
{
    if (!recording->output.path)
        return true;
    /* The program may have deleted it. */
    g_autofree char *parent = g_path_get_dirname(recording->output.path);
    g_mkdir_with_parents(parent, 0777);
    struct error cause;
    if (heap_file_write(profile, recording->output.path, &cause))
        return true;
    recover_folder(recording);
    checkpoint(recording);
    watcher_save(&recording->watcher);
    return error_set(error, "%s; the recording stays in %s, which heapledger report reads",
                     cause.message, workspace_present_folder(&recording->workspace));
}
