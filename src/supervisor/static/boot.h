/* Has a static executable load the recorder before it starts, as ledger/boot_layout.h describes.
 *
 * Only unused memory is written until the one step that diverts the process, and from there it
 * needs no tracer.
 */
#ifndef SUPERVISOR_STATIC_BOOT_H
#define SUPERVISOR_STATIC_BOOT_H

#include "ledger/coverage_layout.h"
#include "plan/plan.h"

#include <sys/types.h>

struct booter {
    const char *library; /* The recorder's absolute path. */
    struct plan_options options;
    GHashTable *libcs; /* What is known of each executable so far. Starts as NULL. */
};

/* The calling thread must hold the process at its exec. After an obstacle the program runs as it
 * would have. */
enum ledger_obstacle booter_divert(struct booter *booter, pid_t pid);

void booter_deinit(struct booter *booter);

#endif
