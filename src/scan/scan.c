#include "scan/scan.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/task.h"
#include "formats/folder/scan_file.h"
#include "formats/ledger/file.h"
#include "ledger/shadow_layout.h"
#include "process/procfs/pid_finder.h"
#include "profile/leaks.h"
#include "scan/hold/shared_words.h"
#include "scan/older_blocks.h"
#include "scan/pointer_scan.h"
#include "scan/roots/size_classes.h"
#include "scan/roots/thread_roots.h"
#include "scan/shadow_copy.h"
#include "scan/special_sites.h"
#include "scan/unloaded.h"

#include <errno.h>

enum { LONGEST_SUPPRESSIONS = 1 << 20 };

struct scanning {
    const struct scan_request *request;
    struct ledger_file file;
    struct ledger_header header;
    struct image image;
    struct address_space own_space;
    struct held_annotations annotations;
    char *own_suppressions; /* The program's. */
    struct pointer_scan heap;
    struct profile result;
    struct scan scan;
};

static void scanning_deinit(struct scanning *scanning)
{
    pointer_scan_deinit(&scanning->heap);
    g_free(scanning->own_suppressions);
    address_space_close(&scanning->own_space);
    ledger_file_deinit(&scanning->file);
    profile_deinit(&scanning->result);
}

static uint32_t find_gaps(const struct scanning *scanning, const GArray *threads)
{
    uint32_t flags = scanning->image.flags;
    uint32_t gaps =
        (flags & LEDGER_IMAGE_ATTACHED ? SCAN_GAP_ATTACHED : 0) |
        (flags & LEDGER_IMAGE_SKIPPED ? SCAN_GAP_PAUSED : 0) |
        (scanning->header.options & LEDGER_OPTION_LEAKS ? 0 : SCAN_GAP_UNCLEARED) |
        (scanning->header.sample_interval ? SCAN_GAP_SAMPLED : 0) |
        (scanning->image.losses || flags & LEDGER_IMAGE_OWN_MALLOC ? SCAN_GAP_LOSSES : 0);
    for (guint i = 0; i < threads->len; i++)
        gaps |= g_array_index(threads, struct still_thread, i).is_held ? 0 : SCAN_GAP_THREAD;
    return gaps;
}

static void read_data(struct scanning *scanning)
{
    const struct block_table *blocks = &scanning->heap.blocks;
    g_autofree bool *rounded_sites =
        special_sites_with_classes(&scanning->heap, &scanning->file, &scanning->image);
    uint8_t rounds_to_pages;
    address_space_read(scanning->heap.space, scanning->heap.process.rounds_to_pages_at,
                       &rounds_to_pages, sizeof rounds_to_pages);
    g_autofree uint64_t *reaches =
        rounded_sites ? size_classes_apply(blocks, rounded_sites, rounds_to_pages) : NULL;
    pointer_scan_read_data(&scanning->heap, reaches);
}

static bool has_own_malloc(const struct scanning *scanning)
{
    const GArray *modules = scanning->heap.globals.built_in_modules;
    for (guint i = 0; i < modules->len; i++)
        if (g_array_index(modules, struct built_in_module, i).variables->has_own_malloc)
            return true;
    return false;
}

static void read_annotations(struct scanning *scanning)
{
    struct held_annotations *annotations = &scanning->annotations;
    address_space_read(scanning->heap.space, scanning->heap.process.annotations, annotations,
                       sizeof *annotations);
    if (!annotations->suppressions)
        return;
    uint64_t end = address_space_area(scanning->heap.space, annotations->suppressions)->end;
    size_t size = end ? MIN(end - annotations->suppressions, LONGEST_SUPPRESSIONS) : 0;
    g_autofree char *text = g_malloc0(size + 1);
    address_space_read(scanning->heap.space, annotations->suppressions, text, size);
    scanning->own_suppressions = g_strconcat(text, "\n", NULL);
}

static bool read_pointers(struct scanning *scanning, const GArray *threads, struct error *error)
{
    struct block_table *blocks = &scanning->heap.blocks;
    if (!address_space_list(scanning->heap.space) ||
        !ledger_file_image(&scanning->file, scanning->request->image, &scanning->image) ||
        scanning->image.counts[LEDGER_SITES] > SHADOW_MAX_SITE)
        return error_set(error, "it has ended, or its ledger is damaged");
    scanning->scan.gaps = find_gaps(scanning, threads);
    scanning->scan.unloaded =
        unloaded_list(&scanning->file, &scanning->image, scanning->heap.space, &scanning->result);
    scanning->scan.elapsed_ns = clock_ns(CLOCK_MONOTONIC) - scanning->header.start_ns;
    read_annotations(scanning);
    thread_roots_blank_dead_stacks(scanning->heap.space, threads,
                                   scanning->header.options & LEDGER_OPTION_LEAKS);
    g_autoptr(GArray) excused = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (!shadow_copy(blocks, scanning->heap.space, &scanning->heap.process,
                     (uint32_t)scanning->image.counts[LEDGER_SITES], excused))
        return error_set(error, "it has more than 2,147,483,647 blocks");
    g_autoptr(GArray) mappings =
        scanning->scan.gaps & SCAN_GAP_ATTACHED && !scanning->header.sample_interval
            ? older_blocks_add(blocks, scanning->heap.space, threads)
            : NULL;
    globals_find_built_ins(&scanning->heap.globals, &scanning->file, &scanning->image,
                           scanning->heap.space);
    built_in_modules_blank_storage(scanning->heap.globals.built_in_modules, scanning->heap.space,
                                   &scanning->heap.process, threads, blocks);
    read_data(scanning);
    g_autofree bool *runtime_sites =
        special_sites_of_runtime(&scanning->heap, &scanning->file, &scanning->image);
    pointer_scan_read_roots(
        &scanning->heap,
        &(struct root_sources){&scanning->heap.process, &scanning->annotations, excused, threads,
                               runtime_sites, scan_lacks_blocks(&scanning->scan), &scanning->result,
                               &scanning->image.python, has_own_malloc(scanning), mappings});
    return true;
}

/* Whether the process is, or still is, the image's. */
static bool recognise(struct scanning *scanning)
{
    uint64_t address =
        shared_long_word(scanning->file.fd, HOLD_WORD(scanning->request->image, process));
    return address_space_read(scanning->heap.space, address, &scanning->heap.process,
                              sizeof scanning->heap.process) &&
           scanning->heap.process.start_ns == scanning->image.start_ns;
}

static bool read_while_held(struct scanning *scanning, struct error *error)
{
    if (!recognise(scanning) || !address_space_list(scanning->heap.space))
        return error_set(error, "it is no longer recorded, or is in another pid namespace");
    globals_find_built_ins(&scanning->heap.globals, &scanning->file, &scanning->image,
                           scanning->heap.space);
    CLEANUP(thread_suspend_deinit)
    struct thread_suspend suspension = {.space = scanning->heap.space,
                                        .process = &scanning->heap.process,
                                        .ledger_fd = scanning->file.fd,
                                        .image = scanning->request->image,
                                        .exiting = scanning->heap.process.exiting};
    scanning->scan.at_exit = suspension.exiting != 0;
    if (!thread_suspend_begin(&suspension, error))
        return false;
    bool is_read = read_pointers(scanning, suspension.threads, error);
    address_space_blank(scanning->heap.space, NULL);
    bool is_alive = recognise(scanning);
    /* Unrecorded, none of its threads would have run on after such a signal. */
    bool is_dying = is_alive && scanning->scan.at_exit && scanning->heap.process.fatal_signal;
    if (is_dying)
        shared_set(scanning->file.fd, HOLD_WORD(suspension.image, exit_served), 1);
    if (!(is_dying ? thread_suspend_has_lasted(&suspension) : thread_suspend_end(&suspension)) ||
        !is_alive)
        return error_set(error, is_alive ? "heapledger was held up, so the program went on"
                                         : "it ended during the scan");
    return is_read;
}

static bool judge(struct scanning *scanning, struct error *error)
{
    if (!pointer_scan_join(&scanning->heap, error))
        return false;
    scanning->scan.reachable =
        pointer_scan_judge(&scanning->heap, scanning->header.sample_interval);
    const char *given = scanning->request->suppressions;
    g_autofree char *suppressions =
        g_strconcat(given ? given : "", scanning->own_suppressions, NULL);
    scanning->scan.suppressions =
        *suppressions ? profile_intern(&scanning->result, suppressions) : NULL;
    profile_add_scan(&scanning->result, scanning->scan);
    return true;
}

static enum scan_outcome explain_refusal(const struct scanning *scanning, struct error *error)
{
    error_set(error,
              "Linux refuses to let its memory be read, as it does once a process has changed its "
              "user or made itself non-dumpable; %s",
              scanning->header.options & LEDGER_OPTION_LEAKS
                  ? "run heapledger as root, with CAP_SYS_PTRACE"
                  : "record it with --leaks, which opens the memory as it starts");
    return SCAN_FORBIDDEN;
}

static uint32_t pid_to_scan(const struct scanning *scanning)
{
    uint32_t pid = scanning->request->pid;
    return pid ? pid : pid_find(scanning->image.pid_namespace, scanning->image.pid);
}

static enum scan_outcome run(struct scanning *scanning, struct error *error)
{
    const struct scan_request *request = scanning->request;
    if (!ledger_file_header(&scanning->file, &scanning->header, "its ledger", error))
        return SCAN_FAILED;
    if (!ledger_file_image(&scanning->file, request->image, &scanning->image)) {
        error_set(error, "its ledger is damaged");
        return SCAN_FAILED;
    }
    scanning->heap.space = request->space ? request->space : &scanning->own_space;
    if (!request->space && !address_space_open(scanning->heap.space, pid_to_scan(scanning), error))
        return errno == EACCES || errno == EPERM ? explain_refusal(scanning, error) : SCAN_FAILED;
    return read_while_held(scanning, error) && judge(scanning, error) ? SCAN_DONE : SCAN_FAILED;
}

struct heartbeat {
    const struct scan_request *request;
    struct task task;
};

static gpointer beat(gpointer data)
{
    struct heartbeat *heartbeat = data;
    do {
        shared_advance(heartbeat->request->ledger_fd,
                       HOLD_WORD(heartbeat->request->image, heartbeat));
        shared_advance(heartbeat->request->ledger_fd, QUEUE_WORD(heartbeat));
    } while (task_rest(&heartbeat->task, HOLD_HEARTBEAT_MS * G_TIME_SPAN_MILLISECOND));
    return NULL;
}

static enum scan_outcome scan_in_turn(const struct scan_request *request, struct error *error)
{
    CLEANUP(fd_close) int fd = scan_file_lock(request->folder_fd, error);
    if (fd < 0)
        return SCAN_FAILED;
    CLEANUP(scanning_deinit) struct scanning scanning = {.request = request};
    ledger_file_init(&scanning.file, request->ledger_fd);
    pointer_scan_init(&scanning.heap, request->names, &scanning.result);
    profile_init(&scanning.result);
    enum scan_outcome outcome = run(&scanning, error);
    if (outcome != SCAN_DONE && !request->pid)
        profile_note(&scanning.result, (struct process_id){0}, false,
                     "The scan for leaks failed: %s.", error->message);
    if ((outcome == SCAN_DONE || !request->pid) &&
        !scan_file_append(fd, request->image, &scanning.result, error))
        return SCAN_FAILED;
    return outcome;
}

enum scan_outcome scan_process(const struct scan_request *request, struct error *error)
{
    struct heartbeat heartbeat = {.request = request};
    if (!task_start(&heartbeat.task, TASK_USUAL, beat, &heartbeat)) {
        error_set(error, "heapledger cannot start a thread");
        return SCAN_FAILED;
    }
    enum scan_outcome outcome = scan_in_turn(request, error);
    task_finish(&heartbeat.task);
    return outcome;
}
