#include "formats/ledger/summed.h"

#include "base/cleanup.h"
#include "formats/heap/file.h"
#include "formats/ledger/summary.h"

void ledger_add_summed(struct stack_merger *merger, const struct run_status *status,
                       uint64_t taken_out)
{
    if (!status->summed && !taken_out)
        return;
    CLEANUP(profile_deinit) struct profile sum = {0};
    profile_init(&sum);
    if (status->summed < taken_out || !status->summary ||
        !heap_file_parse(&sum, status->summary, "", &(struct error){{0}})) {
        profile_note(merger->profile, (struct process_id){0}, true,
                     "Finished processes are missing: the folder's status file, which has their "
                     "sum, is lost or damaged. Record again.");
        return;
    }
    CLEANUP(summary_deinit) struct summary summary;
    summary_init(&summary, merger, false);
    summary_add(&summary, &sum, NULL);
    profile_note(merger->profile, (struct process_id){0}, false,
                 "To save room, %s are summed up by program. Totals are exact. Each sum has the "
                 "pid and the peak of its largest, but no timeline.",
                 units_count_of(status->summed, "finished run").text);
}
