/* A profile that is being put together from a ledger, one image's sites and stacks at a time. */
#ifndef FORMATS_LEDGER_ASSEMBLY_H
#define FORMATS_LEDGER_ASSEMBLY_H

#include "formats/folder/timeline.h"
#include "formats/ledger/processes.h"
#include "formats/ledger/stacks.h"
#include "profile/short_lived.h"

struct assembly {
    struct profile *profile;
    struct ledger_file file;
    struct stack_merger merger;
    const char *calls[LEDGER_CALL_LIMIT]; /* Interned. The pools' are those of one image. */
    GPtrArray *site_ids;                  /* As timeline_export() takes them. */
    struct timeline_tick last_tick;
    struct short_lived_sample short_lives;
    uint64_t *heap_peaks; /* By process. */
    struct process_id last_to_end;
    uint64_t start_ns;
    bool keeps_to_one_core;
};

void assembly_init(struct assembly *assembly, struct profile *profile, int fd);
void assembly_deinit(struct assembly *assembly);

/* `index` is as the folder's files count images, and has its array in `site_ids`. Damage is noted
 * in the entry and the profile. */
void assembly_add_image(struct assembly *assembly, struct ledger_entry *entry, uint32_t index);

static inline bool was_seen_to_die(const struct process *process)
{
    return process->ending == ENDING_EXITED || process->ending == ENDING_KILLED;
}

#endif
