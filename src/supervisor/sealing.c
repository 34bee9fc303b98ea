#include "supervisor/sealing.h"

#include "formats/heap_file.h"
#include "supervisor/checkpoint.h"

bool sealing_save(const struct workspace *workspace, const struct profile *profile,
                  const char *path, struct error *error)
{
    struct error cause;
    if (!path || heap_file_write(profile, path, &cause))
        return true;
    if (workspace->remote)
        checkpoint_write(workspace->ledger_fd, workspace->folder_fd);
    return error_set(error, "%s; the recording stays in %s, which heapledger report reads",
                     cause.message, workspace->folder);
}
