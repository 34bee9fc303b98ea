/* Shows what the planner makes of a file, which need not be for this CPU.
 *
 *   show_plan FILE          its allocators, their entries and their functions, one a line
 *   show_plan FILE PATCHES  writes a `struct plan_patch` for every function, and lists the refused
 */
#include "base/cleanup.h"
#include "plan/code/displace.h"
#include "plan/code/flow.h"
#include "plan/code/functions.h"
#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

static void show(const struct plan *plan, struct module_code *code)
{
    const struct plan_allocator *allocators = plan_part(plan, PLAN_ALLOCATORS);
    for (size_t i = 0; i < plan->parts[PLAN_ALLOCATORS].count; i++)
        printf("%s\t%s\n", *allocators[i].refusal ? "refused" : "allocator",
               *allocators[i].refusal ? allocators[i].refusal : allocators[i].name);
    const struct plan_entry *entries = plan_part(plan, PLAN_ENTRIES);
    for (size_t i = 0; i < plan->parts[PLAN_ENTRIES].count; i++)
        printf("%s\t%s\n", entries[i].keeps_registers ? "keeping" : "entry",
               module_code_function_at(code, entries[i].patch.address)->name);
    const struct plan_range *ranges = plan_part(plan, PLAN_CODE);
    size_t count = 0;
    const struct function *all = module_code_functions(code, &count);
    for (size_t i = 0; i < plan->parts[PLAN_CODE].count; i++)
        for (size_t j = 0; j < count; j++)
            if (all[j].start >= ranges[i].start && all[j].start < ranges[i].end)
                printf("code\t%s\n", all[j].name);
}

/* Hand-written assembly jumps into the middle of other functions. */
static GHashTable *list_intruders(struct module_code *code, struct function *all, size_t count)
{
    GHashTable *intruders = function_set_create();
    for (size_t i = 0; i < count; i++) {
        const struct flow *flow = flow_of(code, &all[i]);
        for (size_t j = 0; j < flow->count; j++) {
            const struct function *callee = flow_callee(code, &all[i], &flow->links[j]);
            if (callee && flow->links[j].address - callee->start - 1 < PLAN_MOST_DISPLACED)
                g_hash_table_add(intruders, &all[i]);
        }
    }
    return intruders;
}

static int write_patches(struct module_code *code, const char *path)
{
    size_t count = 0;
    struct function *all = module_code_functions(code, &count);
    g_autoptr(GHashTable) intruders = list_intruders(code, all, count);
    g_autoptr(GArray) patches = g_array_new(FALSE, FALSE, sizeof(struct plan_patch));
    for (size_t i = 0; i < count; i++) {
        /* Nothing calls a cold part. */
        if (strstr(all[i].name, ".cold") || g_str_has_prefix(all[i].name, "witness_"))
            continue;
        struct plan_patch patch;
        const char *refusal = displace_entry(code, &all[i], intruders, &patch);
        printf("%s\t%s\n", all[i].name, refusal ? refusal : "");
        if (!refusal)
            g_array_append_val(patches, patch);
    }
    return !g_file_set_contents(path, patches->data,
                                (gssize)(patches->len * sizeof(struct plan_patch)), NULL);
}

int main(int count, char **arguments)
{
    CLEANUP(elf_file_release)
    struct elf_file *file = count > 1 ? elf_file_open(arguments[1]) : NULL;
    if (!file)
        return 2;
    struct module module = {
        .path = arguments[1], .build_id = file->build_id, .modified_ns = file->modified_ns};
    struct plan_options options = {0};
    CLEANUP(module_code_release)
    struct module_code *code = module_code_open(&module, &options.symbols);
    if (count > 2)
        return write_patches(code, arguments[2]);
    g_autoptr(GBytes) plan = plan_make(&module, &options);
    if (plan)
        show(g_bytes_get_data(plan, NULL), code);
    return 0;
}
