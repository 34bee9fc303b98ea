#include "supervisor/attach/target_paths.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "ledger/layout.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"
#include "supervisor/attach/running.h"
#include "supervisor/run/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { FILE_SYSTEM_ID = 3 }; /* Among the four ids of a process. */

/* A container often has a read-only root, and forbids running code from /dev/shm. */
static const char *const places[] = {"/dev/shm", "/tmp", "/var/tmp", "/run", "/dev", "/", NULL};

/* It works for other processes too, for as long as this one lives. */
static char *path_of_descriptor(int fd)
{
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

void foothold_init(struct foothold *foothold, uint32_t pid)
{
    g_autofree char *other_root = running_other_root(pid);
    *foothold = (struct foothold){
        .pid = pid,
        .is_foreign = other_root || status_number(pid, "Uid", FILE_SYSTEM_ID) != geteuid(),
        .root_fd = proc_open(pid, "root", O_PATH | O_DIRECTORY)};
    if (other_root && foothold->root_fd >= 0)
        foothold->sysroot = path_of_descriptor(foothold->root_fd);
}

static void give_back(struct borrowed_folder *folder)
{
    if (folder->outer)
        close(folder->fd);
    g_clear_pointer(&folder->outer, g_free);
}

void foothold_deinit(struct foothold *foothold)
{
    if (!foothold->pid)
        return;
    foothold_remove_library(foothold);
    give_back(&foothold->for_ledger);
    fd_close(&foothold->root_fd);
    g_free(foothold->sysroot);
    *foothold = (struct foothold){0};
}

static int open_within(int root_fd, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    int fd = openat(root_fd, ".", O_PATH | O_CLOEXEC);
    for (char **part = parts; *part && fd >= 0; part++) {
        CLEANUP(fd_close) int parent = fd;
        fd = openat(parent, **part ? *part : ".", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

static bool borrow(const struct foothold *foothold, const char *const *choices,
                   unsigned long forbidden, struct borrowed_folder *folder)
{
    for (; *choices; choices++) {
        int fd = open_within(foothold->root_fd, *choices);
        struct statvfs system;
        if (fd >= 0 && fstatvfs(fd, &system) == 0 && !(system.f_flag & forbidden) &&
            faccessat(fd, ".", W_OK, 0) == 0) {
            *folder = (struct borrowed_folder){*choices, path_of_descriptor(fd), fd};
            return true;
        }
        fd_close(&fd);
    }
    return false;
}

const char *foothold_ledger_dir(struct foothold *foothold, const char *chosen, struct error *error)
{
    if (chosen && !g_path_is_absolute(chosen))
        error_set(error, "--ledger-dir: give the absolute path at which process %u sees the folder",
                  foothold->pid);
    else if (!borrow(foothold, chosen ? (const char *[]){chosen, NULL} : places, ST_RDONLY,
                     &foothold->for_ledger))
        error_set(error,
                  "process %u: has no writable %s for the ledger; name one of its folders with "
                  "--ledger-dir",
                  foothold->pid, chosen ? chosen : "/dev/shm or /tmp");
    return foothold->for_ledger.outer;
}

char *foothold_share(const struct foothold *foothold, const struct workspace *workspace,
                     struct error *error)
{
    if (!foothold->is_foreign)
        return g_strdup(workspace->variable);
    /* The folder stays this user's, so that the other cannot swap what is in it. */
    const char *folder = workspace->remote ? workspace->remote : workspace->folder;
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fchmod(fd, 0711) != 0 ||
        fchown(workspace->ledger_fd, status_number(foothold->pid, "Uid", FILE_SYSTEM_ID),
               (gid_t)-1) != 0) {
        error_set(error, "process %u: cannot give its user the ledger: %s; use sudo", foothold->pid,
                  strerror(errno));
        return NULL;
    }
    g_autofree char *inner =
        g_build_filename(foothold->for_ledger.inner, text_basename(folder), NULL);
    /* A link through the process's own root also works if this process is killed. */
    g_autofree char *root = foothold->sysroot ? proc_path(foothold->pid, "root") : g_strdup("/");
    g_autofree char *ledger = g_build_filename(root, inner, LEDGER_FILE_NAME, NULL);
    if (workspace->remote && unlinkat(workspace->folder_fd, LEDGER_FILE_NAME, 0) == 0 &&
        symlinkat(ledger, workspace->folder_fd, LEDGER_FILE_NAME) != 0) {
        error_set(error, "%s: cannot write: %s", workspace->folder, strerror(errno));
        return NULL;
    }
    return g_strndup(inner, strlen(inner) - strlen(LEDGER_FOLDER_SUFFIX));
}

static bool copy_library(struct foothold *foothold, const char *original, struct error *error)
{
    const char *const beside_ledger[] = {foothold->for_ledger.inner, NULL};
    if (!borrow(foothold, places, ST_RDONLY | ST_NOEXEC, &foothold->for_library) &&
        !borrow(foothold, beside_ledger, ST_RDONLY | ST_NOEXEC, &foothold->for_library))
        return error_set(error,
                         "process %u: has no folder that is writable and allows code, for the "
                         "recorder; mount a tmpfs on its /tmp",
                         foothold->pid);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_autofree char *copy =
        g_build_filename(foothold->for_library.outer, "libheapledger-XXXXXX.so", NULL);
    CLEANUP(fd_close)
    int fd = g_file_get_contents(original, &bytes, &size, NULL)
                 ? g_mkstemp_full(copy, O_WRONLY | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0)
        foothold->copy = g_steal_pointer(&copy);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size || fchmod(fd, 0555) != 0)
        return error_set(error, "process %u: cannot copy the recorder to its %s: %s", foothold->pid,
                         foothold->for_library.inner, strerror(errno));
    foothold->library =
        g_build_filename(foothold->for_library.inner, text_basename(foothold->copy), NULL);
    return true;
}

const char *foothold_provide_library(void *data, struct error *error)
{
    struct foothold *foothold = data;
    if (foothold->library)
        return foothold->library;
    CLEANUP(preload_deinit) struct preload preload = {0};
    if (!preload_init(&preload, error))
        return NULL;
    /* The name that the process's mappings will show is the one by which it is found again. */
    g_autofree char *original = realpath(preload.library, NULL);
    if (!original)
        error_set(error, "%s: cannot read the recorder: %s", preload.library, strerror(errno));
    else if (foothold->is_foreign || strchr(original, '$'))
        copy_library(foothold, original, error);
    else
        foothold->library = g_steal_pointer(&original);
    return foothold->library;
}

void foothold_remove_library(struct foothold *foothold)
{
    if (foothold->copy)
        unlink(foothold->copy);
    g_clear_pointer(&foothold->copy, g_free);
    g_clear_pointer(&foothold->library, g_free);
    give_back(&foothold->for_library);
}
