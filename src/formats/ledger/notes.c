#include "formats/ledger/notes.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "process/procfs/proc_stat.h"
#include "profile/estimate.h"

/* How long a program may take from exec to its recorder's first step. */
#define LAUNCH_GRACE_NS (2 * SECOND_NS)
/* How long that usually takes at most, and how long after its last tick a run may have ended. */
#define LOADING_NS (50 * MILLISECOND_NS)
#define UNSEEN_END_NS (300 * MILLISECOND_NS)

static const struct {
    enum ledger_loss bit;
    const char *cause;
} loss_causes[] = {
    {LEDGER_LOSS_NO_SPACE, "the disk or a quota was full. Free some space, or record to another "
                           "disk with -o."},
    {LEDGER_LOSS_CAPACITY, "the ledger reached its largest size. Raise the limit on file size "
                           "(ulimit -f) if there is one, or record fewer processes."},
    {LEDGER_LOSS_NO_MEMORY, "the recorder could not get memory. Raise the limit on address space "
                            "(ulimit -v) or on locked memory (ulimit -l)."},
    {LEDGER_LOSS_INTERRUPTED, "a signal handler allocated, or jumped away, while the recorder was "
                              "busy on the same thread. Keep allocation out of signal handlers."},
    {LEDGER_LOSS_NO_REDIRECTION, "some calls to the allocator could not be hooked. Link the "
                                 "allocator as a shared library, and load it without "
                                 "RTLD_DEEPBIND."},
    {LEDGER_LOSS_NAMESPACE, "the program called dlmopen, whose libraries have a libc of their own. "
                            "Load them with dlopen."},
    {LEDGER_LOSS_SECOND_HEAP,
     "glibc's allocator was used beside the program's, by a library opened "
     "with RTLD_DEEPBIND or through __libc_malloc. Record with glibc's "
     "allocator alone."},
    {LEDGER_LOSS_POOL_SIZE, "a pool's block was larger than the memory that it lay in. Check the "
                            "order of the arguments in --allocator, or build with -g."},
    {LEDGER_LOSS_UNALIGNED, "the allocator's blocks are not aligned to 8 bytes, and some could not "
                            "be told apart. Round their sizes up."},
    {LEDGER_LOSS_SECOND_LIBC,
     "the static executable loaded a library, by dlopen, iconv or a name service, and that has a "
     "libc of its own. Record a dynamically linked build."},
    {LEDGER_LOSS_OLD_MUSL, "this musl lays out its threads in an unknown way. Use musl 1.2.2 or "
                           "later."},
};

static const char *const obstacles[LEDGER_OBSTACLES] = {
    [LEDGER_OBSTACLE_NO_SYMBOLS] = "has no symbols to find its allocator by. Record an unstripped "
                                   "build, or supply its debug file with --debug-dir.",
    [LEDGER_OBSTACLE_NO_LIBC] = "uses neither glibc nor musl. For a Go program, use Go's own heap "
                                "profiles, or hold it to --max-resident.",
    [LEDGER_OBSTACLE_NO_PTRACE] =
        "ptrace, which puts the recorder in, was denied. Allow it (CAP_SYS_PTRACE, or "
        "kernel.yama.ptrace_scope of at most 1), and run no debugger or strace on it.",
    [LEDGER_OBSTACLE_NO_SUPERVISOR] = "no heapledger run was there to put the recorder in. Start "
                                      "it under one that lasts until then.",
    [LEDGER_OBSTACLE_NOT_LOADED] = "the recorder could not be put in. Keep its file and "
                                   "heapledger's readable and in place while it starts.",
    [LEDGER_OBSTACLE_SECCOMP] = "was started under a seccomp filter, which might kill it for "
                                "loading the recorder. Record it outside that sandbox.",
};

static void note_obstacle(struct profile *profile, struct process_id process, const char *name,
                          enum ledger_obstacle obstacle)
{
    profile_note(profile, process, true,
                 "%s ran, but its allocations were not recorded: it is statically linked, and %s",
                 name, obstacles[obstacle]);
}

static void note_losses(struct profile *profile, struct process_id process, uint32_t losses)
{
    const char *missing = process.index ? "Some allocations are missing or have no stack"
                                        : "Some processes were not recorded";
    for (size_t i = 0; i < G_N_ELEMENTS(loss_causes); i++) {
        if (losses & loss_causes[i].bit)
            profile_note(profile, process, true, "%s: %s", missing, loss_causes[i].cause);
        losses &= ~(uint32_t)loss_causes[i].bit;
    }
    if (losses)
        profile_note(profile, process, true,
                     "%s, for a reason that this heapledger does not know. Read the recording "
                     "with the heapledger that made it.",
                     missing);
}

static void note_window(struct profile *profile, struct process_id id)
{
    if (profile_process(profile, id)->attached)
        profile_note(profile, id, false,
                     "Recording began in mid-run, so older blocks are unknown: the figures count "
                     "only what was allocated since.");
    if (profile_process(profile, id)->paused)
        profile_note(profile, id, false,
                     "The recording is paused, so new blocks are not counted. heapledger start "
                     "resumes it.");
    else if (profile_process(profile, id)->skipped)
        profile_note(profile, id, false,
                     "Blocks allocated while the recording was paused are not counted.");
}

static void note_sampling(struct profile *profile)
{
    if (profile->sample_interval)
        profile_note(profile, (struct process_id){0}, false,
                     "The heap's figures are estimates from one sample per %s allocated. Sizes "
                     "are within their ± at least %d%% of the time; counts are rougher, and the "
                     "peak leans high.",
                     units_size(profile->sample_interval).text, ESTIMATE_CONFIDENCE_PERCENT);
}

/* Its arenas count as mappings and its larger objects as malloc's, so no figure is missing. */
static void note_python(struct profile *profile, struct process_id id,
                        const struct ledger_python *python)
{
    static const char effect[] = "so stacks are native and small objects count only as mappings";
    if (python->state == LEDGER_PYTHON_UNKNOWN_VERSION)
        profile_note(profile, id, false,
                     "Python %u.%u is unknown to this heapledger, %s. For Python's lines, record "
                     "CPython 3.9 to 3.14.",
                     python->major, python->minor, effect);
    else if (python->state == LEDGER_PYTHON_UNKNOWN_BUILD)
        profile_note(profile, id, false,
                     "This Python %u.%u is a free-threaded or otherwise unusual build, %s. For "
                     "Python's lines, record a standard build.",
                     python->major, python->minor, effect);
}

void ledger_note_image(struct profile *profile, const struct ledger_entry *entry)
{
    if (entry->damaged)
        profile_note(profile, entry->process, true,
                     "Part of the ledger is damaged, so figures are missing or wrong. The file "
                     "was cut short, or the program wrote over it: look for a stray pointer with "
                     "AddressSanitizer or Valgrind.");
    if (!entry->process.index)
        return;
    note_losses(profile, entry->process, entry->image.losses);
    enum ledger_obstacle obstacle =
        ledger_obstacle_of(entry->image.flags >> LEDGER_IMAGE_OBSTACLE_SHIFT);
    const char *path = profile_process(profile, entry->process)->executable;
    if (obstacle)
        note_obstacle(profile, entry->process, path ? text_basename(path) : "A program", obstacle);
    note_window(profile, entry->process);
    note_python(profile, entry->process, &entry->image.python);
    if (entry->image.flags & LEDGER_IMAGE_NO_LIBC)
        profile_note(profile, entry->process, true,
                     "The executable uses no library, not even libc, so none of its memory passes "
                     "a hook. For a Go program, use Go's own heap profiles.");
}

void ledger_note_unwatched(struct profile *profile, uint64_t watched_ns, bool ran_on)
{
    profile_note(profile, (struct process_id){0}, false,
                 "heapledger stopped watching at about %s, so the timeline ends there. %s",
                 units_duration(watched_ns).text,
                 ran_on ? "The whole run's totals include what came later."
                        : "If the program ran on, all that it did later is shown at that moment, "
                          "and its growth seems faster than it was.");
}

static bool launch_succeeded(uint32_t pid, uint64_t start_ns, const GArray *entries)
{
    for (uint32_t i = 0; i < entries->len; i++) {
        const struct image *image = &g_array_index(entries, struct ledger_entry, i).image;
        if (image->pid == pid && image->start_ns >= start_ns)
            return true;
    }
    return false;
}

static bool launch_is_under_way(const struct ledger_header *header, uint32_t pid, uint64_t start_ns)
{
    return ledger_is_of_this_boot(header) &&
           clock_ns(CLOCK_MONOTONIC) - start_ns < LAUNCH_GRACE_NS && proc_runs_since(pid, start_ns);
}

/* While the program runs, a launch can come and go between any two looks. */
static bool slot_has_changed(const struct ledger_file *file, const struct ledger_header *header,
                             size_t slot)
{
    struct ledger_header now;
    struct error error;
    return ledger_file_header(file, &now, "", &error) &&
           (now.launches[slot].claim != header->launches[slot].claim ||
            now.launches[slot].start_ns != header->launches[slot].start_ns);
}

static void note_launch(struct profile *profile, const char *name, size_t slot, uint32_t pid,
                        bool killed_loading)
{
    static const char remedy[] = "Keep LD_PRELOAD and " LEDGER_OUTPUT_VARIABLE " in its "
                                 "environment. If it is static, start it through env.";
    if (pid == LEDGER_LAUNCH_BY_NAMED_PARENT)
        profile_note(profile, (struct process_id){0}, true,
                     "%s started a child by raw system calls, as Go does, and the child was not "
                     "recorded. %s",
                     name, remedy);
    else if (killed_loading)
        profile_note(profile, (struct process_id){0}, false,
                     "%s was just being started when the run was killed.", name);
    else if (slot >= LEDGER_RECORDER_LAUNCH_SLOTS)
        profile_note(profile, (struct process_id){0}, true,
                     "%s was started but not recorded: it was started past libc's exec functions, "
                     "as Go starts programs, or by a program that was not recorded. %s",
                     name, remedy);
    else
        profile_note(profile, (struct process_id){0}, true,
                     "%s was started but not recorded: it is setuid or 32-bit, ran as another user "
                     "or in another root folder, lost LD_PRELOAD, or died while loading. Record a "
                     "64-bit build of it, as the user that it runs as.",
                     name);
}

void ledger_note_missing(struct profile *profile, const struct ledger_file *file,
                         const struct ledger_header *header, const GArray *entries, bool killed)
{
    note_losses(profile, (struct process_id){0}, header->losses);
    note_sampling(profile);
    uint64_t end_ns = header->start_ns + profile->duration_ns;
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t slot = 0; slot < LEDGER_LAUNCH_SLOTS; slot++) {
        const struct ledger_launch *launch = &header->launches[slot];
        uint32_t pid = (uint32_t)launch->claim;
        bool lacks_variable =
            slot >= LEDGER_RECORDER_LAUNCH_SLOTS && launch->claim & LEDGER_LAUNCH_NO_VARIABLE;
        enum ledger_obstacle obstacle = ledger_obstacle_of(launch->answer);
        if (!launch->claim ||
            (!obstacle &&
             (launch_succeeded(pid, launch->start_ns, entries) ||
              (!lacks_variable && launch_is_under_way(header, pid, launch->start_ns)))) ||
            slot_has_changed(file, header, slot))
            continue;
        bool killed_loading = killed && !lacks_variable && launch->start_ns + LOADING_NS > end_ns &&
                              launch->start_ns < end_ns + UNSEEN_END_NS;
        g_autofree char *name = g_strndup(launch->name, sizeof launch->name);
        if (!g_hash_table_add(named, g_strdup_printf("%d%d%s", obstacle, killed_loading, name)))
            continue;
        if (obstacle)
            note_obstacle(profile, (struct process_id){0}, *name ? name : "A program", obstacle);
        else
            note_launch(profile, *name ? name : "A program", slot, pid, killed_loading);
    }
}
