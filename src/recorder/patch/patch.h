/* Sends a function's callers to a hook by overwriting its first instructions with a jump.
 *
 * The jump leads to a gate on an island of code near the module, and the displaced instructions
 * move to a trampoline there. No thread may be at those instructions meanwhile.
 */
#ifndef RECORDER_PATCH_PATCH_H
#define RECORDER_PATCH_PATCH_H

#include "ledger/plan_layout.h"
#include "recorder/loader/loaded.h"

struct patch {
    const struct plan_patch *plan;
    void *hook;
    /* If there is one, the hook gets its bits as the first floating-point argument. */
    const void *context;
    bool keeps_registers; /* Then it gets the context as hooks/keeping.h wants it. */
    void *original;       /* After patches_prepare(): calls the function as it was. */
};

enum patch_outcome {
    PATCH_DONE,
    PATCH_CODE_DIFFERS, /* From the plan's, or the plan is unsound. */
    PATCH_OUT_OF_REACH, /* There is no room near the module. */
    PATCH_FORBIDDEN,    /* The system lets no code be written. */
};

/* Makes the island, and changes nothing of the module. After a failure there is no island. */
enum patch_outcome patches_prepare(const struct loaded_module *module, struct patch *patches,
                                   size_t count, struct range *island);

/* Writes all of the jumps, or none. */
enum patch_outcome patches_commit(const struct loaded_module *module, const struct patch *patches,
                                  size_t count);

/* Whether the module's code is still as the plan has it. */
bool patch_can_apply(const struct loaded_module *module, const struct plan_patch *plan);

#endif
