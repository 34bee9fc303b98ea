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

void target_paths_init(struct target_paths *paths, uint32_t pid)
{
    g_autofree char *other_root = running_other_root(pid);
    *paths = (struct target_paths){
        .pid = pid,
        .is_foreign = other_root || status_number(pid, "Uid", FILE_SYSTEM_ID) != geteuid(),
        .root_fd = proc_open(pid, "root", O_PATH | O_DIRECTORY)};
    if (other_root && paths->root_fd >= 0)
        paths->sysroot = proc_descriptor_path(getpid(), paths->root_fd);
}

static void give_back(struct borrowed_folder *folder)
{
    if (folder->outer)
        close(folder->fd);
    g_clear_pointer(&folder->outer, g_free);
}

void target_paths_deinit(struct target_paths *paths)
{
    if (!paths->pid)
        return;
    target_paths_remove_library(paths);
    give_back(&paths->for_ledger);
    fd_close(&paths->root_fd);
    g_free(paths->sysroot);
    *paths = (struct target_paths){0};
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

static bool borrow(const struct target_paths *paths, const char *const *choices,
                   unsigned long forbidden, struct borrowed_folder *folder)
{
    for (; *choices; choices++) {
        int fd = open_within(paths->root_fd, *choices);
        struct statvfs system;
        if (fd >= 0 && fstatvfs(fd, &system) == 0 && !(system.f_flag & forbidden) &&
            faccessat(fd, ".", W_OK, 0) == 0) {
            *folder = (struct borrowed_folder){*choices, proc_descriptor_path(getpid(), fd), fd};
            return true;
        }
        fd_close(&fd);
    }
    return false;
}

const char *target_paths_ledger_dir(struct target_paths *paths, const char *chosen,
                                    struct error *error)
{
    if (chosen && !g_path_is_absolute(chosen))
        error_set(error, "--ledger-dir: give the absolute path at which process %u sees the folder",
                  paths->pid);
    else if (!borrow(paths, chosen ? (const char *[]){chosen, NULL} : places, ST_RDONLY,
                     &paths->for_ledger))
        error_set(error,
                  "process %u: has no writable %s for the ledger; name one of its folders with "
                  "--ledger-dir",
                  paths->pid, chosen ? chosen : "/dev/shm or /tmp");
    return paths->for_ledger.outer;
}

char *target_paths_share(const struct target_paths *paths, const struct workspace *workspace,
                         struct error *error)
{
    if (!paths->is_foreign)
        return g_strdup(workspace->variable);
    /* The folder stays this user's, so that the other cannot swap what is in it. */
    const char *folder = workspace->remote ? workspace->remote : workspace->folder;
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fchmod(fd, 0711) != 0 ||
        fchown(workspace->ledger_fd, status_number(paths->pid, "Uid", FILE_SYSTEM_ID), (gid_t)-1) !=
            0) {
        error_set(error, "process %u: cannot give its user the ledger: %s; use sudo", paths->pid,
                  strerror(errno));
        return NULL;
    }
    g_autofree char *inner = g_build_filename(paths->for_ledger.inner, text_basename(folder), NULL);
    /* A link through the process's own root also works if this process is killed. */
    g_autofree char *root = paths->sysroot ? proc_path(paths->pid, "root") : g_strdup("/");
    g_autofree char *ledger = g_build_filename(root, inner, LEDGER_FILE_NAME, NULL);
    if (workspace->remote && unlinkat(workspace->folder_fd, LEDGER_FILE_NAME, 0) == 0 &&
        symlinkat(ledger, workspace->folder_fd, LEDGER_FILE_NAME) != 0) {
        error_set(error, "%s: cannot write: %s", workspace->folder, strerror(errno));
        return NULL;
    }
    return g_strndup(inner, strlen(inner) - strlen(LEDGER_FOLDER_SUFFIX));
}

static bool copy_library(struct target_paths *paths, const char *original, struct error *error)
{
    const char *const beside_ledger[] = {paths->for_ledger.inner, NULL};
    if (!borrow(paths, places, ST_RDONLY | ST_NOEXEC, &paths->for_library) &&
        !borrow(paths, beside_ledger, ST_RDONLY | ST_NOEXEC, &paths->for_library))
        return error_set(error,
                         "process %u: has no folder that is writable and allows code, for the "
                         "recorder; mount a tmpfs on its /tmp",
                         paths->pid);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_autofree char *copy =
        g_build_filename(paths->for_library.outer, "libheapledger-XXXXXX.so", NULL);
    CLEANUP(fd_close)
    int fd = g_file_get_contents(original, &bytes, &size, NULL)
                 ? g_mkstemp_full(copy, O_WRONLY | O_CLOEXEC, 0600)
                 : -1;
    if (fd >= 0)
        paths->copy = g_steal_pointer(&copy);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size || fchmod(fd, 0555) != 0)
        return error_set(error, "process %u: cannot copy the recorder to its %s: %s", paths->pid,
                         paths->for_library.inner, strerror(errno));
    paths->library = g_build_filename(paths->for_library.inner, text_basename(paths->copy), NULL);
    return true;
}

const char *target_paths_provide_library(void *data, struct error *error)
{
    struct target_paths *paths = data;
    if (paths->library)
        return paths->library;
    CLEANUP(preload_deinit) struct preload preload = {0};
    if (!preload_init(&preload, error))
        return NULL;
    /* The name that the process's mappings will show is the one by which it is found again. */
    g_autofree char *original = realpath(preload.library, NULL);
    if (!original)
        error_set(error, "%s: cannot read the recorder: %s", preload.library, strerror(errno));
    else if (paths->is_foreign || strchr(original, '$'))
        copy_library(paths, original, error);
    else
        paths->library = g_steal_pointer(&original);
    return paths->library;
}

void target_paths_remove_library(struct target_paths *paths)
{
    if (paths->copy)
        unlink(paths->copy);
    g_clear_pointer(&paths->copy, g_free);
    g_clear_pointer(&paths->library, g_free);
    give_back(&paths->for_library);
}
