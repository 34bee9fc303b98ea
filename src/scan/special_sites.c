#include "scan/special_sites.h"

#include "ledger/boot_layout.h"

#include <string.h>

/* A site's innermost frame. */
struct caller {
    uint64_t address, module_start;
};

static GArray *read_table(struct ledger_file *file, const struct image *image,
                          enum ledger_table_kind kind)
{
    GArray *entries = g_array_new(FALSE, TRUE, ledger_entry_size(kind));
    ledger_file_extend(file, image, kind, entries);
    /* So that ids are indexes, and a bad one can be taken for zero. */
    static const struct ledger_module zeros;
    return g_array_prepend_vals(entries, &zeros, 1);
}

#define ENTRY(table, type, id) g_array_index(table, type, (id) < (table)->len ? (id) : 0)

typedef bool caller_test(const struct caller *caller, const void *context);

static bool *select_sites(struct ledger_file *file, const struct image *image, caller_test *passes,
                          const void *context)
{
    g_autoptr(GArray) sites = read_table(file, image, LEDGER_SITES);
    g_autoptr(GArray) stacks = read_table(file, image, LEDGER_STACKS);
    g_autoptr(GArray) frames = read_table(file, image, LEDGER_FRAMES);
    g_autoptr(GArray) modules = read_table(file, image, LEDGER_MODULES);
    bool *found = g_new0(bool, image->counts[LEDGER_SITES] + 1);
    for (guint id = 1; id < sites->len; id++) {
        uint32_t stack = g_array_index(sites, struct ledger_site, id).stack;
        struct ledger_frame frame =
            ENTRY(frames, struct ledger_frame, ENTRY(stacks, struct ledger_stack, stack).frame);
        uint64_t start = ENTRY(modules, struct ledger_module, frame.module).start;
        found[id] = passes(&(struct caller){frame.address - 1, start}, context);
    }
    return found;
}

static GArray *read_linked_loader(const struct pointer_scan *scan)
{
    struct hold_range array = scan->process.libc_code;
    size_t count = MIN((array.end - array.start) / sizeof(struct plan_range), BOOT_MOST_RANGES);
    GArray *ranges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct plan_range)), count);
    if (count)
        address_space_read(scan->space, array.start, ranges->data,
                           count * sizeof(struct plan_range));
    return ranges;
}

struct runtime {
    struct span loader, allocator;
    const GArray *linked_loader, *built_ins;
};

static bool is_in_runtime(const struct caller *caller, const void *context)
{
    const struct runtime *runtime = context;
    const struct built_in_module *built_in =
        built_in_module_at(runtime->built_ins, caller->module_start);
    return span_holds(runtime->loader, caller->module_start) ||
           span_holds(runtime->allocator, caller->module_start) ||
           plan_ranges_find(runtime->linked_loader, caller->address) ||
           (built_in && plan_ranges_find(built_in->variables->code, caller->address));
}

bool *special_sites_of_runtime(const struct pointer_scan *scan, struct ledger_file *file,
                               const struct image *image)
{
    const struct globals *globals = &scan->globals;
    g_autoptr(GArray) linked_loader = read_linked_loader(scan);
    struct runtime runtime = {globals_module_at(globals, scan->process.loader),
                              globals_module_at(globals, globals->allocator), linked_loader,
                              globals->built_in_modules};
    return select_sites(file, image, is_in_runtime, &runtime);
}

static bool malloc_has_classes(const struct pointer_scan *scan, const struct image *image)
{
    const struct held_process *process = &scan->process;
    bool found =
        process->allocator && (process->allocator == process->known_allocators[HOLD_JEMALLOC] ||
                               process->allocator == process->known_allocators[HOLD_MIMALLOC]);
    const GArray *modules = scan->globals.built_in_modules;
    for (guint i = 0; i < modules->len; i++)
        found |= g_array_index(modules, struct built_in_module, i).variables->malloc_has_classes;
    /* Python cuts blocks of its own. */
    return found && image->python.state != LEDGER_PYTHON_FOLLOWED;
}

static bool is_beside_classes(const struct caller *caller, const void *built_ins)
{
    const struct built_in_module *built_in = built_in_module_at(built_ins, caller->module_start);
    return built_in && built_in->variables->has_classes;
}

bool *special_sites_with_classes(const struct pointer_scan *scan, struct ledger_file *file,
                                 const struct image *image)
{
    const GArray *built_ins = scan->globals.built_in_modules;
    size_t count = image->counts[LEDGER_SITES] + 1;
    if (malloc_has_classes(scan, image))
        return memset(g_new(bool, count), true, count);
    if (!built_ins->len)
        return NULL;
    bool *found = select_sites(file, image, is_beside_classes, built_ins);
    /* A forked child's inherited blocks have no site. */
    found[0] = memchr(found, true, count);
    return found;
}
