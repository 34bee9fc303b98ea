#include "supervisor/storage/workspace.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file_tests.h"
#include "base/out_of_memory.h"
#include "formats/folder/files.h"
#include "formats/folder/spool.h"
#include "ledger/layout.h"
#include "process/procfs/survey.h"
#include "supervisor/storage/extender.h"
#include "supervisor/storage/folder_recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define SHARED_MEMORY "/dev/shm"

/* The run before may be in its last moments. */
enum { CLAIM_ATTEMPTS = 50, CLAIM_PAUSE_US = 20000 };
enum { SMALLEST_CAPACITY = 2 * LEDGER_FIRST_CHUNK };

static const char *const member_names[] = {LEDGER_FILE_NAME, FOLDER_CHECKPOINT, FOLDER_STATUS,
                                           FOLDER_TIMELINE,  FOLDER_HISTORY,    FOLDER_SCANS,
                                           FOLDER_PAGES,     FOLDER_DRAFT};

/* overlayfs gives its upper layer's figures under a type of its own, and a container cannot reach
 * that layer. Btrfs counts no inodes, ZFS gives its record size, and bcachefs has long names. */
static bool overlays_copy_on_write(const struct statfs *system)
{
    enum { OVERLAYFS = 0x794c7630, LARGEST_PLAIN_BLOCK = 64 << 10, BCACHEFS_NAME_MAX = 512 };
    return system->f_type == OVERLAYFS &&
           (!system->f_files || system->f_bsize > LARGEST_PLAIN_BLOCK ||
            system->f_namelen >= BCACHEFS_NAME_MAX);
}

/* On these a write through a mapping can fail long after its page was first written, which kills
 * the writer with SIGBUS, or the file cannot be sparse. */
static bool mapping_is_unsafe(int fd)
{
    static const uint32_t kinds[] = {
        0x6969,     /* NFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x65735546, /* FUSE and virtiofs */
        0x01021997, /* 9P */
        0x00c36400, /* Ceph */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x5346414f, /* OpenAFS */
        0x786f4256, /* VirtualBox's shared folders */
        0x9123683e, /* Btrfs */
        0x2fc12fc1, /* ZFS */
        0xca451a4e, /* bcachefs */
        0xf15f,     /* eCryptfs */
        0x4d44,     /* FAT */
        0x2011bab0, /* exFAT */
    };
    struct statfs system;
    if (fstatfs(fd, &system) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return overlays_copy_on_write(&system);
}

static bool ledger_is_mapped(int folder_fd)
{
    struct stat file;
    return fstatat(folder_fd, LEDGER_FILE_NAME, &file, 0) == 0 &&
           survey_find(&(struct survey_marks){file.st_ino, LEDGER_FILE_NAME, NULL, 0, 0});
}

/* app.heap.d becomes app.heap.1.d, or the next that is free. */
static bool set_aside(struct workspace *workspace, const char *output)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name = g_strdup_printf("%s.%u" LEDGER_FOLDER_SUFFIX, output, number);
        if (folder_holds(AT_FDCWD, name))
            continue;
        if (rename(workspace->folder, name) != 0)
            return false;
        g_free(workspace->set_aside);
        workspace->set_aside = g_steal_pointer(&name);
        return true;
    }
}

/* Returns zero, or an errno: EBUSY if the folder is in use, EAGAIN if it has just gone. */
static int try_to_claim(struct workspace *workspace, const char *output)
{
    bool created = mkdir(workspace->folder, 0700) == 0;
    if (!created && errno != EEXIST)
        return errno;
    CLEANUP(fd_close)
    int fd = open(workspace->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? EAGAIN : errno;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return EBUSY;
    struct stat opened;
    if (fstat(fd, &opened) != 0 || !is_file_at(&opened, workspace->folder))
        return EAGAIN;
    if (!created && ledger_is_mapped(fd))
        return EBUSY;
    /* Whatever is there is somebody's; only an empty folder can be removed. */
    if (!created || folder_holds(fd, LEDGER_FILE_NAME))
        return rmdir(workspace->folder) == 0 || set_aside(workspace, output) ? EAGAIN : errno;
    workspace->folder_fd = fd;
    fd = -1;
    return 0;
}

static bool claim_folder(struct workspace *workspace, const struct output *output,
                         struct error *error)
{
    int cause = EAGAIN;
    for (int i = 0; i <= CLAIM_ATTEMPTS && (cause == EBUSY || cause == EAGAIN); i++) {
        if (cause == EBUSY)
            g_usleep(CLAIM_PAUSE_US);
        g_autofree char *spooled = output->is_default ? spool_make_place(output->path) : NULL;
        const char *place = spooled ? spooled : output->path;
        g_free(workspace->folder);
        workspace->folder = g_strconcat(place, LEDGER_FOLDER_SUFFIX, NULL);
        cause = try_to_claim(workspace, place);
        /* Another run has tidied the spool. */
        if (spooled && cause == ENOENT)
            cause = EAGAIN;
    }
    if (cause == EBUSY || cause == EAGAIN)
        return error_set(error,
                         "%s: another run is still recording to it; choose another name with -o",
                         output->name);
    if (cause)
        return error_set(error, "%s: cannot write its folder %s: %s; choose another place with -o",
                         output->name, workspace->folder, strerror(cause));
    return true;
}

/* Named like any recording's folder, so that the variable can lead straight to it. */
static int create_remote(struct workspace *workspace, const char *parent, struct error *error)
{
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    g_autofree char *path =
        g_build_filename(absolute, "heapledger-XXXXXX" LEDGER_FOLDER_SUFFIX, NULL);
    if (g_mkdtemp(path))
        workspace->remote = g_steal_pointer(&path);
    int fd = workspace->remote ? open(workspace->remote, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        error_set(error,
                  "%s: cannot keep the ledger there: %s; choose a local folder with --ledger-dir",
                  parent, strerror(errno));
    return fd;
}

static uint64_t size_ledger(int fd)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t capacity = MIN(LEDGER_DEFAULT_CAPACITY, limit.rlim_cur);
    capacity -= capacity % LEDGER_FIRST_CHUNK;
    errno = EFBIG;
    return capacity >= SMALLEST_CAPACITY &&
                   ftruncate(fd, (off_t)ledger_length_of(ledger_steps_for(0), capacity)) == 0
               ? capacity
               : 0;
}

/* Under a low limit on descriptors it keeps its number, and a deleted ledger is out of reach. */
static int renumber(int fd)
{
    int held = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, LEDGER_HELD_DESCRIPTOR);
    if (held < 0)
        return fd;
    close(fd);
    return held;
}

static bool create_ledger(struct workspace *workspace, int home_fd, struct ledger_request request,
                          struct error *error)
{
    workspace->ledger_fd = renumber(folder_file_create(home_fd, LEDGER_FILE_NAME));
    struct stat ledger = {0};
    bool exists = workspace->ledger_fd >= 0 && fstat(workspace->ledger_fd, &ledger) == 0;
    uint64_t capacity = exists ? size_ledger(workspace->ledger_fd) : 0;
    workspace->ledger_inode = ledger.st_ino;
    workspace->start_ns = clock_ns(CLOCK_MONOTONIC);
    struct ledger_header header = {.magic = LEDGER_MAGIC,
                                   .version = LEDGER_VERSION,
                                   .options = request.options,
                                   .sample_interval = request.sample_interval,
                                   .capacity = capacity,
                                   .length.steps = ledger_steps_for(0),
                                   .holder_pid = (uint32_t)getpid(),
                                   .start_ns = workspace->start_ns,
                                   .start_unix_ns = clock_ns(CLOCK_REALTIME)};
    if (capacity && pwrite(workspace->ledger_fd, &header, sizeof header, 0) == sizeof header)
        return true;
    return error_set(error, "%s: cannot write the ledger: %s",
                     workspace->remote ? workspace->remote : workspace->folder,
                     errno == EFBIG ? "the limit on file size is too low; raise ulimit -f"
                                    : strerror(errno));
}

static bool link_to_remote(const struct workspace *workspace)
{
    g_autofree char *target = g_build_filename(workspace->remote, LEDGER_FILE_NAME, NULL);
    g_autofree char *home = g_build_filename(workspace->remote, FOLDER_HOME, NULL);
    return symlinkat(target, workspace->folder_fd, LEDGER_FILE_NAME) == 0 &&
           symlink(workspace->folder, home) == 0;
}

static bool populate(struct workspace *workspace, const struct output *output,
                     struct ledger_request request, struct error *error)
{
    if (output->path && !claim_folder(workspace, output, error))
        return false;
    const char *ledger_dir = request.folder;
    if (!ledger_dir && (!output->path || mapping_is_unsafe(workspace->folder_fd)))
        ledger_dir = SHARED_MEMORY;
    CLEANUP(fd_close) int remote_fd = ledger_dir ? create_remote(workspace, ledger_dir, error) : -1;
    if ((ledger_dir && remote_fd < 0) ||
        !create_ledger(workspace, ledger_dir ? remote_fd : workspace->folder_fd, request, error))
        return false;
    if (!output->path) {
        workspace->folder = g_steal_pointer(&workspace->remote);
        workspace->folder_fd = remote_fd;
        remote_fd = -1;
    }
    /* FAT and some shares have no links. */
    const char *home =
        workspace->remote && !link_to_remote(workspace) ? workspace->remote : workspace->folder;
    workspace->variable = g_strndup(home, strlen(home) - strlen(LEDGER_FOLDER_SUFFIX));
    uint64_t hash = ledger_output_hash(workspace->variable);
    (void)!pwrite(workspace->ledger_fd, &hash, sizeof hash,
                  offsetof(struct ledger_header, output_hash));
    if (home == workspace->folder)
        workspace->recovery =
            folder_recovery_create(workspace->folder, workspace->folder_fd, workspace->ledger_fd,
                                   request.options & LEDGER_OPTION_LEAKS);
    workspace->extender = extender_create(workspace->ledger_fd);
    out_of_memory_set_folder(workspace->folder);
    return true;
}

bool workspace_open(struct workspace *workspace, const struct output *output,
                    struct ledger_request request, struct error *error)
{
    *workspace = (struct workspace){.folder_fd = -1, .ledger_fd = -1};
    if (populate(workspace, output, request, error))
        return true;
    workspace_remove(workspace);
    return false;
}

const char *workspace_present_folder(const struct workspace *workspace)
{
    const char *recovery = folder_recovery_path(workspace->recovery);
    return recovery ? recovery : workspace->folder;
}

bool workspace_has_only_link(const struct workspace *workspace)
{
    return workspace->remote || folder_recovery_path(workspace->recovery);
}

void workspace_adopt(struct workspace *workspace)
{
    (void)!pwrite(workspace->ledger_fd, &(uint32_t){0}, sizeof(uint32_t),
                  offsetof(struct ledger_header, holder_pid));
    workspace->extender = extender_create(workspace->ledger_fd);
    folder_recovery_adopt(workspace->recovery);
}

void workspace_remove(struct workspace *workspace)
{
    out_of_memory_set_folder(NULL);
    if (workspace->folder_fd >= 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(member_names); i++)
            unlinkat(workspace->folder_fd, member_names[i], 0);
        rmdir(workspace_present_folder(workspace));
        spool_tidy(workspace_present_folder(workspace));
    }
    if (workspace->remote) {
        g_autofree char *ledger = g_build_filename(workspace->remote, LEDGER_FILE_NAME, NULL);
        g_autofree char *home = g_build_filename(workspace->remote, FOLDER_HOME, NULL);
        unlink(ledger);
        unlink(home);
        rmdir(workspace->remote);
    }
    extender_destroy(workspace->extender);
    folder_recovery_destroy(workspace->recovery);
    /* The lock goes first: freeing the ledger's pages takes a while. */
    fd_close(&workspace->folder_fd);
    fd_close(&workspace->ledger_fd);
    g_free(workspace->folder);
    g_free(workspace->remote);
    g_free(workspace->variable);
    g_free(workspace->set_aside);
    *workspace = (struct workspace){.folder_fd = -1, .ledger_fd = -1};
}
