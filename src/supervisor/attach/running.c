#include "supervisor/attach/running.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file_tests.h"
#include "formats/folder/files.h"
#include "ledger/layout.h"
#include "process/procfs/pid_finder.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/smaps.h"
#include "scan/hold/shared_words.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>

#define LEDGER_PATH_END LEDGER_FOLDER_SUFFIX "/" LEDGER_FILE_NAME
#define LONGEST_START_NS SECOND_NS

enum { RETRY_US = 5000 };

bool running_parse_pid(const char *word, uint32_t *pid)
{
    guint64 number = 0;
    bool is_pid = g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &number, NULL);
    *pid = (uint32_t)number;
    return is_pid;
}

/* Zero unless the file is a ledger. */
static uint32_t first_pid_of(const char *ledger)
{
    CLEANUP(fd_close) int fd = folder_file_open(AT_FDCWD, ledger);
    bool is_ledger = shared_long_word(fd, offsetof(struct ledger_header, magic)) == LEDGER_MAGIC;
    return is_ledger ? shared_word(fd, offsetof(struct ledger_header, first_pid)) : 0;
}

static bool has_image(const char *ledger)
{
    CLEANUP(fd_close) int fd = folder_file_open(AT_FDCWD, ledger);
    return shared_long_word(fd, offsetof(struct ledger_header, newest_image)) != 0;
}

/* The kernel writes a path from this process's root if it can, and otherwise from the other's. */
static char *reach_mapped_file(uint32_t pid, const struct smaps_area *area)
{
    if (!g_str_has_suffix(area->name, LEDGER_PATH_END))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(area->name, "\\012", -1);
    g_autofree char *here = g_strjoinv("\n", lines);
    g_autofree char *there = proc_rooted(pid, here);
    if (inode_of(here) == area->inode)
        return g_steal_pointer(&here);
    return inode_of(there) == area->inode ? g_steal_pointer(&there) : NULL;
}

/* Sets `cause` if the mappings cannot be read. */
static char *find_mapped_ledger(uint32_t pid, int *cause)
{
    int fd = proc_open(pid, "maps", O_RDONLY);
    *cause = fd < 0 ? errno : 0;
    CLEANUP(smaps_deinit) struct smaps map;
    smaps_init_from_fd(&map, fd);
    char *ledger = NULL;
    for (uint32_t i = 0; !ledger && i < map.areas->len; i++)
        ledger = reach_mapped_file(pid, smaps_area(&map, i));
    return ledger;
}

/* A supervisor has its ledger open, and a recorded program never. */
static char *find_open_ledger(uint32_t pid)
{
    g_autoptr(GArray) fds = proc_descriptors(pid);
    for (guint i = 0; i < fds->len; i++) {
        g_autofree char *link = proc_descriptor_path(pid, g_array_index(fds, uint32_t, i));
        g_autofree char *target = g_file_read_link(link, NULL);
        if (!target || !g_str_has_suffix(target, LEDGER_PATH_END))
            continue;
        g_autofree char *there = proc_rooted(pid, target);
        char **path = is_same_file(link, target) ? &target : &there;
        if (first_pid_of(*path))
            return g_steal_pointer(path);
    }
    return NULL;
}

char *running_other_root(uint32_t pid)
{
    g_autofree char *root = proc_path(pid, "root");
    g_autofree char *mounts = proc_path(pid, "ns/mnt");
    g_autofree char *our_mounts = proc_path(PROC_SELF, "ns/mnt");
    bool is_ours = is_same_file(root, "/") && is_same_file(mounts, our_mounts);
    return is_ours ? NULL : g_steal_pointer(&root);
}

char *running_program_name(uint32_t pid)
{
    g_autofree char *name = proc_load_thread(pid, pid, "comm");
    if (!name)
        return g_strdup("process");
    g_strcanon(g_strchomp(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.", '_');
    return g_strconcat(g_ascii_isalnum(name[0]) ? "" : "_", name, NULL);
}

/* A ledger that lies apart has a link to the folder with the timeline. */
static char *find_folder(uint32_t pid, const char *ledger)
{
    g_autofree char *own = g_path_get_dirname(ledger);
    g_autofree char *link = g_build_filename(own, FOLDER_HOME, NULL);
    g_autofree char *home = g_file_read_link(link, NULL);
    g_autofree char *root = proc_path(pid, "root");
    const char *roots[] = {"", root};
    for (size_t i = 0; home && i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *folder = g_strconcat(roots[i], home, NULL);
        g_autofree char *member = g_build_filename(folder, LEDGER_FILE_NAME, NULL);
        if (is_same_file(member, ledger))
            return g_steal_pointer(&folder);
    }
    return g_steal_pointer(&own);
}

bool running_init_at_once(struct running *running, uint32_t pid, struct error *error)
{
    *running = (struct running){.pid = pid};
    struct proc_stat stat;
    if (!proc_stat_read(pid, &stat))
        return error_set(error, "process %u: there is no such process", pid);
    int cause = 0;
    running->ledger = find_mapped_ledger(pid, &cause);
    if (cause)
        return error_set(error,
                         "process %u: cannot read its mappings: %s; use sudo, or name its "
                         "FILE.heap.d instead",
                         pid, strerror(cause));
    g_autofree char *supervised = find_open_ledger(pid);
    if (supervised && (!running->ledger || is_same_file(supervised, running->ledger))) {
        g_free(running->ledger);
        running->ledger = g_steal_pointer(&supervised);
        running->pid = pid_find(pid_namespace_of(pid), first_pid_of(running->ledger));
    }
    if (!running->ledger)
        return error_set(error,
                         "process %u: is not being recorded; heapledger inspect %u says what it "
                         "holds now, and heapledger attach %u records it",
                         pid, pid, pid);
    running->inner_pid = pid_inside(running->pid);
    running->root = running_other_root(running->pid);
    running->program = proc_path(running->pid, "exe");
    running->folder = find_folder(pid, running->ledger);
    return true;
}

static bool may_be_starting(uint32_t pid)
{
    struct proc_stat stat;
    return proc_stat_read(pid, &stat) &&
           clock_ns(CLOCK_BOOTTIME) < stat.start_ns + LONGEST_START_NS;
}

bool running_init(struct running *running, uint32_t pid, struct error *error)
{
    for (;; g_usleep(RETRY_US)) {
        struct error cause;
        bool found = running_init_at_once(running, pid, &cause);
        if ((found && has_image(running->ledger)) || !may_be_starting(pid))
            return found || error_set(error, "%s", cause.message);
        running_deinit(running);
    }
}

struct symbolizer_options running_symbols(const struct running *running,
                                          struct symbolizer_options options)
{
    options.sysroot = options.sysroot ? options.sysroot : running->root;
    options.open_program = running->program;
    options.live_pid = running->pid;
    return options;
}

void running_deinit(struct running *running)
{
    g_clear_pointer(&running->folder, g_free);
    g_clear_pointer(&running->ledger, g_free);
    g_clear_pointer(&running->root, g_free);
    g_clear_pointer(&running->program, g_free);
}

char *running_snapshot_name(uint32_t pid)
{
    g_autofree char *program = running_program_name(pid);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    char *name = g_strdup_printf("%s.%u.%s.heap", program, pid, time);
    for (unsigned number = 2; g_file_test(name, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        name = g_strdup_printf("%s.%u.%s-%u.heap", program, pid, time, number);
    }
    return name;
}
