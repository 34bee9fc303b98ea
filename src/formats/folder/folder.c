#include "formats/folder/folder.h"

#include "base/cleanup.h"
#include "formats/command_line.h"
#include "formats/folder/files.h"
#include "formats/folder/history_file.h"
#include "formats/ledger/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* A ledger that lay on tmpfs does not outlive a restart, but its checkpoint does. */
static int open_ledger(struct profile *profile, int folder_fd, bool *is_checkpoint)
{
    int fd = folder_file_open(folder_fd, LEDGER_FILE_NAME);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    fd = folder_file_open(folder_fd, FOLDER_CHECKPOINT);
    *is_checkpoint = true;
    if (fd >= 0)
        profile_note(profile, (struct process_id){0}, true,
                     "The ledger itself is gone, so this is its last checkpoint, and what "
                     "happened after that is missing. Either the program deleted it and heapledger "
                     "was killed, or it lay in the memory of a machine: read the folder on the one "
                     "that recorded it, before it restarts.");
    return fd;
}

static bool explain_emptiness(const struct profile *profile, const char *path, struct error *error)
{
    if (profile_is_complete(profile))
        return error_set(error, "%s: no process has been recorded in it", path);
    return error_set(error, "%s: no process can be read from it. %s", path,
                     g_array_index(profile->notes, struct note, 1).text);
}

bool folder_read(struct profile *profile, const char *path, struct error *error)
{
    CLEANUP(fd_close) int folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return error_set(error, "%s: cannot open: %s", path, strerror(errno));
    bool is_checkpoint = false;
    CLEANUP(fd_close) int fd = open_ledger(profile, folder_fd, &is_checkpoint);
    if (fd < 0 && (errno == ENOENT || errno == EINVAL))
        return error_set(error, "%s: not a recording: the folder has no ledger", path);
    if (fd < 0)
        return error_set(error, "%s: cannot open its ledger: %s", path, strerror(errno));

    ledger_file_hold(fd);
    /* These first, so that they name nothing that the ledger does not. */
    g_autoptr(GArray) timeline = timeline_create();
    timeline_read(timeline, folder_fd);
    CLEANUP(history_file_deinit) struct history_file history;
    history_file_init(&history);
    history_file_read(&history, folder_fd);
    CLEANUP(pages_file_deinit) struct pages_file pages;
    pages_file_init(&pages);
    pages_file_read(&pages, folder_fd);
    CLEANUP(run_status_deinit) struct run_status status;
    run_status_read(&status, folder_fd);
    struct ledger_source source = {fd, path, &status, timeline, &history, &pages,
                                   /* It may have images that have since been summed up. */
                                   .keeps_to_status = is_checkpoint && status.summed,
                                   .abandoned = !folder_is_supervised(folder_fd)};
    if (!ledger_read_profile(profile, &source, error))
        return false;
    command_line_mask_all(profile);
    return profile->processes->len > 1 || explain_emptiness(profile, path, error);
}
