#include "supervisor/mode.h"

#include "ledger/layout.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool mode_open_workspace(const struct recording_mode *mode, struct workspace *workspace,
                         const struct output *output, const char *ledger_dir, uint32_t options,
                         struct error *error)
{
    if (mode->series.every_ns && !output->path)
        return error_set(error, "%s: --every needs a file to name its snapshots after",
                         output->name);
    if (!workspace_open(workspace, output, ledger_dir,
                        options | (mode->paused ? LEDGER_OPTION_PAUSED : 0), error))
        return false;
    if (!mode->sample_interval ||
        pwrite(workspace->ledger_fd, &mode->sample_interval, sizeof mode->sample_interval,
               offsetof(struct ledger_header, sample_interval)) > 0)
        return true;
    error_set(error, "%s: cannot write the ledger: %s", workspace->folder, strerror(errno));
    workspace_remove(workspace);
    workspace_close(workspace);
    return false;
}
