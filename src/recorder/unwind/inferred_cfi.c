#include "recorder/unwind/inferred_cfi.h"

#include "recorder/support/memory.h"

/* One for each plan, and never freed, as threads read the list without a lock. */
struct planned {
    struct planned *next;
    const struct plan *plan;
    struct cfi_table table;
    struct range range;
    uintptr_t bias;
    atomic_bool is_loaded; /* Set after the two above. */
};

static struct planned *_Atomic first;

static struct planned *add(const struct plan *plan)
{
    struct planned *planned = memory_create(sizeof *planned);
    if (!planned)
        return NULL;
    uintptr_t start = (uintptr_t)plan_part(plan, PLAN_FRAMES);
    planned->table = cfi_table_of_header(start, start, start + plan->parts[PLAN_FRAMES].count);
    planned->plan = plan;
    planned->next = first;
    first = planned;
    return planned;
}

void inferred_cfi_set(const struct loaded_module *module, const struct plan *plan)
{
    struct planned *spare = NULL;
    for (struct planned *known = first; known; known = known->next) {
        if (known->is_loaded && known->plan == plan && known->bias == module->bias)
            return;
        /* Whatever was there has gone. */
        if (known->range.start < module->range.end && module->range.start < known->range.end)
            known->is_loaded = false;
        if (known->plan == plan && !known->is_loaded)
            spare = known;
    }
    if (!plan || !plan->parts[PLAN_FRAMES].count || (!spare && !(spare = add(plan))))
        return;
    spare->range = module->range;
    spare->bias = module->bias;
    spare->is_loaded = true;
}

struct cfi_table inferred_cfi_table(uintptr_t *address)
{
    for (const struct planned *known = first; known; known = known->next) {
        if (known->is_loaded && range_holds(known->range, *address)) {
            *address += known->table.base - known->bias;
            return known->table;
        }
    }
    return (struct cfi_table){0};
}
