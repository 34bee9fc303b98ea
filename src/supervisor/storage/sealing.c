#include "supervisor/storage/sealing.h"

#include "formats/heap/file.h"
#include "supervisor/storage/checkpoint.h"
#include "supervisor/storage/folder_recovery.h"

bool sealing_save(const struct workspace *workspace, const struct profile *profile,
                  const char *path, struct error *error)
{
    if (!path)
        return true;
    /* The program may have deleted it. */
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0777);
    struct error cause;
    if (heap_file_write(profile, path, &cause))
        return true;
    folder_recovery_check(workspace->recovery);
    if (workspace_has_only_link(workspace))
        checkpoint_write(workspace->ledger_fd, workspace->folder_fd);
    return error_set(error, "%s; the recording stays in %s, which heapledger report reads",
                     cause.message, workspace_present_folder(workspace));
}
