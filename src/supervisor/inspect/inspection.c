#include "supervisor/inspect/inspection.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/command_line.h"
#include "process/core/core_file.h"
#include "process/core/hold.h"
#include "profile/leaks.h"
#include "profile/waste.h"
#include "scan/pointer_scan.h"
#include "scan/roots/frozen_roots.h"
#include "scan/walk/heap_walk.h"
#include "supervisor/inspect/outside_heap.h"
#include "supervisor/inspect/pages.h"
#include "supervisor/inspect/sites.h"

#include <sys/stat.h>

/* A heap that is being changed is let go and walked again, unless that has taken long already. */
enum { MOST_WALKS = 16, PAUSE_US = 2000 };
#define LONGEST_WALKS_NS SECOND_NS

static const struct process_id only_process = {1};

struct inspection {
    const struct inspection_request *request;
    struct profile *profile;
    struct frozen_process frozen;
    struct heap_walk walk;
    struct global_names *names;
    struct pointer_scan scan;
    struct inspected_pages pages;
    uint64_t held_ns;
};

static bool release(struct inspection *inspection)
{
    uint64_t held_ns = 0;
    bool has_lasted = process_release(&inspection->frozen, &held_ns);
    inspection->held_ns += held_ns;
    return has_lasted;
}

static void inspection_deinit(struct inspection *inspection)
{
    release(inspection);
    inspected_pages_deinit(&inspection->pages);
    pointer_scan_deinit(&inspection->scan);
    global_names_destroy(inspection->names);
    heap_walk_deinit(&inspection->walk);
    frozen_deinit(&inspection->frozen);
}

static bool freeze_and_walk(struct inspection *inspection, struct error *error)
{
    const struct inspection_request *request = inspection->request;
    struct frozen_process *frozen = &inspection->frozen;
    struct frozen_files files = {request->symbols.sysroot, request->executable};
    if (!(request->core ? core_file_open(frozen, request->core, &files, error)
                        : process_hold(frozen, request->pid, &files, error)))
        return false;
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < frozen->threads->len; i++)
        g_array_append_val(pointers,
                           g_array_index(frozen->threads, struct frozen_thread, i).thread_pointer);
    heap_walk_init(&inspection->walk, &inspection->scan.blocks, &frozen->space, pointers);
    return true;
}

static bool find_blocks(struct inspection *inspection, struct error *error)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_WALKS_NS;
    for (int walks = 1; freeze_and_walk(inspection, error); walks++) {
        if (inspection->request->core || !heap_walk_may_settle(&inspection->walk) ||
            walks == MOST_WALKS || clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return true;
        release(inspection);
        heap_walk_deinit(&inspection->walk);
        block_table_deinit(&inspection->scan.blocks);
        frozen_deinit(&inspection->frozen);
        g_usleep(PAUSE_US);
    }
    return false;
}

/* All memory outside the heap is a root. That takes in what the loader keeps, and the stacks of
 * threads that have ended. */
static void read_pointers(struct inspection *inspection)
{
    struct pointer_scan *scan = &inspection->scan;
    scan->space = &inspection->frozen.space;
    scan->typing.has_usable_sizes = true;
    scan->globals.known_modules = inspection->frozen.modules;
    g_autoptr(GArray) threads = frozen_roots_describe(&inspection->frozen, &scan->process);
    g_autoptr(GArray) blanks = g_array_copy(inspection->walk.own);
    frozen_roots_add_dead_stacks(threads, blanks);
    address_space_blank(scan->space, blanks);
    pointer_scan_read_data(scan, NULL);

    /* A block without a site would be a root. */
    for (uint32_t block = 0; block < scan->blocks.count; block++)
        scan->blocks.sites[block] = 1;
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) mappings = heap_walk_list_rest(&inspection->walk);
    pointer_scan_read_roots(scan,
                            &(struct root_sources){.process = &scan->process,
                                                   .annotations = &(struct held_annotations){0},
                                                   .excused = none,
                                                   .threads = threads,
                                                   .runtime_sites = (bool[2]){0},
                                                   .profile = inspection->profile,
                                                   .python = &(struct ledger_python){0},
                                                   .mappings = mappings});
}

static void add_note(const struct inspection *inspection, bool partial, const char *clause)
{
    /* A clause may start with this path. */
    const char *path = inspection->request->executable;
    profile_note(inspection->profile, only_process, partial, "%c%s.",
                 path && g_str_has_prefix(clause, path) ? *clause : g_ascii_toupper(*clause),
                 clause + 1);
}

static void add_notes(const struct inspection *inspection)
{
    const struct frozen_process *frozen = &inspection->frozen;
    for (guint i = 0; i < frozen->missing->len; i++)
        add_note(inspection, true, frozen->missing->pdata[i]);
    for (size_t kind = 0; kind < HEAP_PROBLEM_KINDS; kind++)
        if (inspection->walk.problems[kind])
            add_note(inspection, true, inspection->walk.problems[kind]);
    /* A process with one thread takes no lock. */
    if (frozen->may_be_allocating && !inspection->walk.problems[HEAP_BUSY] &&
        heap_walk_may_settle(&inspection->walk))
        add_note(inspection, true,
                 "a thread may have been inside malloc, so a sound heap may look corrupt; inspect "
                 "it again");
    for (guint i = 0; i < frozen->notes->len; i++)
        add_note(inspection, false, frozen->notes->pdata[i]);
}

static void add_process(const struct inspection *inspection)
{
    const struct frozen_process *frozen = &inspection->frozen;
    struct profile *profile = inspection->profile;
    g_autofree char *command = command_line_join(frozen->command);
    profile->command = *command ? profile_intern(profile, command) : NULL;
    struct stat core;
    profile->start_unix_ns =
        inspection->request->core && stat(inspection->request->core, &core) == 0
            ? timespec_ns(core.st_mtim)
            : clock_ns(CLOCK_REALTIME);
    profile_add_process(
        profile, (struct process){.pid = frozen->pid,
                                  .executable = *frozen->executable
                                                    ? profile_intern(profile, frozen->executable)
                                                    : NULL,
                                  .command = profile->command,
                                  .ending = frozen->signal ? ENDING_KILLED : ENDING_RUNNING,
                                  .ending_code = (uint32_t)frozen->signal,
                                  .threads = frozen->threads->len,
                                  .inspected = true,
                                  .free_heap = inspection->walk.free_bytes,
                                  .held_ns = inspection->held_ns});
}

/* Any of them may be held from the memory that is missing. */
static void doubt_leaks(struct profile *profile)
{
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        profile_add_possible_hold(
            profile, (struct possible_hold){leak->site, POSSIBLY_UNSEEN, leak->amount});
    }
    g_array_set_size(profile->leaks, 1);
    g_array_set_size(profile->loop_steps, 1);
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++)
        profile_typed_blocks(profile, i)->leaked = (struct amount){0};
}

static void judge(struct inspection *inspection)
{
    struct profile *profile = inspection->profile;
    struct amount reachable = pointer_scan_judge(&inspection->scan, 0);
    for (uint32_t i = 1; i < profile->holders->len; i++)
        profile_holder(profile, i)->process = only_process;
    if (inspection->walk.problems[HEAP_MISSING] ||
        (inspection->request->core && inspection->frozen.missing->len))
        doubt_leaks(profile);
    if (inspection->request->core && profile->leaks->len > 1)
        add_note(inspection, false,
                 "a core lacks the kernel's epoll sets and timers, so a block that only they hold "
                 "counts as leaked");
    profile_add_scan(profile, (struct scan){only_process, .at_exit = inspection->frozen.signal != 0,
                                            SCAN_GAP_UNCLEARED, reachable});
    leaks_book(profile);
    waste_book(profile);
}

bool inspection_take(const struct inspection_request *request, struct profile *profile,
                     struct error *error)
{
    CLEANUP(inspection_deinit)
    struct inspection inspection = {request, profile,
                                    .names = global_names_create(&request->symbols)};
    struct pointer_scan *scan = &inspection.scan;
    pointer_scan_init(scan, inspection.names, profile);
    if (!find_blocks(&inspection, error))
        return false;
    read_pointers(&inspection);
    if (!release(&inspection))
        return error_set(error, "process %u: ended while it was being inspected", request->pid);
    if (!request->core)
        inspected_pages_init(&inspection.pages, request->pid, &inspection.walk,
                             inspection.frozen.threads->len);
    outside_heap_note(&inspection.frozen, &inspection.walk);
    add_process(&inspection);
    add_notes(&inspection);

    struct error cause;
    if (!pointer_scan_join(scan, &cause))
        return request->core ? error_set(error, "%s: %s", request->core, cause.message)
                             : error_set(error, "process %u: %s", request->pid, cause.message);
    inspected_sites_assign(scan, only_process);
    inspected_pages_add(&inspection.pages, &scan->blocks, only_process, profile);
    judge(&inspection);
    return true;
}
