#include "supervisor/storage/folder_recovery.h"

#include "base/cleanup.h"
#include "base/file_tests.h"
#include "formats/folder/files.h"
#include "formats/folder/spool.h"
#include "ledger/layout.h"
#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

struct folder_recovery {
    GMutex lock;
    char *output;
    GSList *folders; /* The newest first. Callers may still use the others' names. */
    int folder_fd, ledger_fd;
    int scans_fd; /* Held, since only the file has them. */
};

struct folder_recovery *folder_recovery_create(const char *folder, int folder_fd, int ledger_fd,
                                               bool expects_scans)
{
    struct folder_recovery *recovery = g_new(struct folder_recovery, 1);
    *recovery = (struct folder_recovery){
        .output = spool_sealed_path(folder),
        .folder_fd = folder_fd,
        .ledger_fd = ledger_fd,
        .scans_fd = expects_scans ? folder_file_create(folder_fd, FOLDER_SCANS) : -1};
    g_mutex_init(&recovery->lock);
    return recovery;
}

void folder_recovery_destroy(struct folder_recovery *recovery)
{
    if (!recovery)
        return;
    fd_close(&recovery->scans_fd);
    g_slist_free_full(recovery->folders, g_free);
    g_free(recovery->output);
    g_mutex_clear(&recovery->lock);
    g_free(recovery);
}

static bool link_ledger(const struct folder_recovery *recovery, int folder_fd)
{
    g_autofree char *held = proc_descriptor_path(getpid(), recovery->ledger_fd);
    unlinkat(folder_fd, LEDGER_FILE_NAME, 0);
    return symlinkat(held, folder_fd, LEDGER_FILE_NAME) == 0;
}

/* The lock waits for a scan that is under way. */
static void move_scans(struct folder_recovery *recovery, int folder_fd)
{
    CLEANUP(fd_close) int old = recovery->scans_fd;
    if (old < 0)
        return;
    TEMP_FAILURE_RETRY(flock(old, LOCK_EX));
    recovery->scans_fd = folder_file_create(folder_fd, FOLDER_SCANS);
    for (off_t offset = 0; sendfile(recovery->scans_fd, old, &offset, INT_MAX) > 0;) {
    }
}

/* Under the recording's own name if that is free, so that commands find it by that. */
static char *make_folder(const char *output)
{
    g_autofree char *place = spool_make_place(output);
    if (!place)
        return NULL;
    g_autofree char *folder = g_strconcat(place, LEDGER_FOLDER_SUFFIX, NULL);
    if (mkdir(folder, 0700) == 0)
        return g_steal_pointer(&folder);
    g_autofree char *other = g_strconcat(place, ".XXXXXX" LEDGER_FOLDER_SUFFIX, NULL);
    return g_mkdtemp(other) ? g_steal_pointer(&other) : NULL;
}

static void move(struct folder_recovery *recovery)
{
    g_autofree char *folder = make_folder(recovery->output);
    CLEANUP(fd_close) int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0 || !link_ledger(recovery, fd)) {
        if (folder)
            rmdir(folder);
        return;
    }
    flock(fd, LOCK_EX | LOCK_NB);
    move_scans(recovery, fd);
    dup3(fd, recovery->folder_fd, O_CLOEXEC);
    recovery->folders = g_slist_prepend(recovery->folders, g_steal_pointer(&folder));
}

unsigned folder_recovery_check(struct folder_recovery *recovery)
{
    if (!recovery)
        return 0;
    g_mutex_lock(&recovery->lock);
    if (recovery->scans_fd < 0)
        recovery->scans_fd = folder_file_open(recovery->folder_fd, FOLDER_SCANS);
    if (!folder_holds(recovery->folder_fd, LEDGER_FILE_NAME) ||
        (recovery->scans_fd >= 0 && !folder_holds(recovery->folder_fd, FOLDER_SCANS)))
        move(recovery);
    unsigned moves = g_slist_length(recovery->folders);
    g_mutex_unlock(&recovery->lock);
    return moves;
}

const char *folder_recovery_path(struct folder_recovery *recovery)
{
    if (!recovery)
        return NULL;
    g_mutex_lock(&recovery->lock);
    const char *folder = recovery->folders ? recovery->folders->data : NULL;
    g_mutex_unlock(&recovery->lock);
    return folder;
}

void folder_recovery_adopt(struct folder_recovery *recovery)
{
    if (folder_recovery_path(recovery))
        link_ledger(recovery, recovery->folder_fd);
}
