#include "recorder/hooks/built_in.h"

#include "recorder/accounting/shadow.h"
#include "recorder/hooks/entries.h"
#include "recorder/hooks/keeping.h"
#include "recorder/hooks/musl_loads.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/redirected.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"
#include "recorder/loader/allocator_code.h"
#include "recorder/patch/patch.h"
#include "recorder/patch/plans.h"
#include "recorder/support/memory.h"
#include "recorder/support/spare_stack.h"
#include "recorder/support/tls.h"
#include "recorder/unwind/inferred_cfi.h"

#include <sys/auxv.h>

struct built_in {
    const struct link_map *module; /* NULL once that has gone. */
    struct loaded_module loaded;
    const struct plan *plan;
    const struct plan_allocator *allocator;
    const struct plan_entry *rows;
    size_t count;
    struct kept_entry *entries; /* Most use only the plain entry in theirs. */
    struct range island;
    const char *refusal; /* NULL if it is patched. */
    bool is_described;
};

/* Only start-up, and then whoever has the loader's lock, uses these. */
static struct built_in *built_ins;
static size_t built_in_count, built_in_capacity;
static struct ledger_header *ledger;
static uint64_t loads_seen;
static bool lacked_memory, is_too_late;

static const char *const obstacles[] = {
    [PATCH_CODE_DIFFERS] = "its code differs from its file's, as under a debugger's breakpoint",
    [PATCH_OUT_OF_REACH] = "its first instructions could not be moved to a place near it",
    [PATCH_FORBIDDEN] = "the system lets no code be changed, as under MemoryDenyWriteExecute",
};

static bool describe_patches(struct built_in *self, struct patch *patches)
{
    const struct plan_allocator *allocator = self->allocator;
    uintptr_t usable_size = self->loaded.bias + allocator->usable_size;
    if (!allocator->usable_size || !loaded_header_at(&self->loaded, usable_size))
        usable_size = 0;
    bool is_flat = allocator->family == PLAN_JEMALLOC || allocator->family == PLAN_TCMALLOC ||
                   allocator->family == PLAN_GLIBC;
    for (size_t i = 0; i < self->count; i++) {
        struct entry *entry = &self->entries[i].entry;
        *entry =
            (struct entry){NULL, (usable_size_function *)usable_size, self->rows[i].shape, is_flat};
        entry->is_flat |= allocator->family == PLAN_MUSL && entry->shape.call == LEDGER_CALL_MALLOC;
        patches[i] =
            (struct patch){&self->rows[i].patch, entries_hook_for(entry), .context = entry};
        if (mapping_hook_for(entry->shape.kind))
            patches[i].hook = mapping_hook_for(entry->shape.kind);
        else if (self->rows[i].keeps_registers)
            keeping_describe(&patches[i], &self->entries[i], allocator, &self->rows[i]);
        if (!patches[i].hook)
            return false;
    }
    return true;
}

static enum patch_outcome apply(struct built_in *self, struct patch *patches)
{
    if (!describe_patches(self, patches))
        return PATCH_CODE_DIFFERS;
    enum patch_outcome outcome =
        patches_prepare(&self->loaded, patches, self->count, &self->island);
    if (outcome != PATCH_DONE)
        return outcome;
    for (size_t i = 0; i < self->count; i++)
        if (patches[i].keeps_registers)
            self->entries[i].original = patches[i].original;
        else
            self->entries[i].entry.real = patches[i].original;
    if (self->allocator->family != PLAN_GLIBC && self->allocator->family != PLAN_POOL)
        shadow_note_other_allocator();
    outcome = patches_commit(&self->loaded, patches, self->count);
    for (size_t i = 0; outcome == PATCH_DONE && i < self->count; i++)
        if (mapping_hook_for(self->rows[i].shape.kind))
            mapping_forward_to(self->rows[i].shape.kind, patches[i].original);
    return outcome;
}

static void *variable_at(const struct built_in *self, uint64_t address)
{
    const Elf64_Phdr *header = loaded_header_at(&self->loaded, self->loaded.bias + address);
    return header && (header->p_flags & PF_W) ? (void *)(self->loaded.bias + address) : NULL;
}

static const char *patch_allocator(struct built_in *self)
{
    if (*self->allocator->refusal)
        return self->allocator->refusal;
    if (is_too_late)
        return "musl's loader could not be patched, as under MemoryDenyWriteExecute";
    uint32_t *slow_count = variable_at(self, self->allocator->slow_count & -sizeof *slow_count);
    const uint8_t *slow_flag = variable_at(self, self->allocator->slow_flag);
    if (self->allocator->slow_count && !(slow_count && slow_flag && *slow_flag))
        return "its fast paths are inlined into the program, and were already in use";
    struct patch *patches = memory_create(self->count * sizeof *patches);
    if (!self->entries)
        self->entries = memory_create(self->count * sizeof *self->entries);
    const char *refusal =
        patches && self->entries ? obstacles[apply(self, patches)] : "memory ran out";
    memory_destroy(patches, self->count * sizeof *patches);
    if (!refusal && self->allocator->slow_count)
        ++*slow_count;
    return refusal;
}

static void forget(struct built_in *self)
{
    allocator_code_remove(plan_part(self->plan, PLAN_CODE));
    memory_destroy((void *)self->island.start, self->island.end - self->island.start);
    self->island = (struct range){0};
    self->module = NULL;
}

/* A library that is loaded again has its record again. */
static struct built_in *record_of(const struct plan *plan, size_t index)
{
    const struct plan_allocator *allocator = plan_part(plan, PLAN_ALLOCATORS);
    allocator += index;
    for (size_t i = 0; i < built_in_count; i++)
        if (built_ins[i].allocator == allocator)
            return &built_ins[i];
    if (!memory_reserve(&built_ins, &built_in_capacity, built_in_count + 1, sizeof *built_ins))
        return NULL;
    struct built_in *self = &built_ins[built_in_count++];
    *self = (struct built_in){.plan = plan, .allocator = allocator};
    const struct plan_entry *rows = plan_part(plan, PLAN_ENTRIES);
    for (size_t i = 0; i < plan->parts[PLAN_ENTRIES].count; i++)
        if (rows[i].allocator == index && (!self->rows || &rows[i] == self->rows + self->count)) {
            self->rows = &rows[i] - self->count;
            self->count++;
        }
    return self;
}

/* A library may come back at the same address, with the same link_map, but without its patches. */
static bool is_patched(const struct built_in *self, const struct loaded_module *module)
{
    return self->module == module->link_map && self->loaded.bias == module->bias &&
           !self->refusal && !patch_can_apply(module, &self->rows->patch);
}

/* Patches the allocators that a module's plan has. None of its code may be running. */
static void adopt_plan(const struct loaded_module *module, const struct plan *plan)
{
    bool has_heap = false, has_refusal = false;
    inferred_cfi_set(module, plan);
    for (size_t i = 0; i < plan->parts[PLAN_ALLOCATORS].count; i++) {
        struct built_in *self = record_of(plan, i);
        lacked_memory |= !self;
        if (self && !is_patched(self, module)) {
            forget(self);
            self->module = module->link_map;
            self->loaded = *module;
            const char *refusal = patch_allocator(self);
            self->is_described &= refusal == self->refusal;
            self->refusal = refusal;
        }
        bool is_heap = !self || self->allocator->family != PLAN_POOL;
        has_heap |= is_heap;
        has_refusal |= is_heap && (!self || self->refusal);
    }
    /* What an allocator maps is all that is seen of it if it is not patched. */
    if (has_heap && !has_refusal)
        lacked_memory |=
            !allocator_code_add(module, plan_part(plan, PLAN_CODE), plan->parts[PLAN_CODE].count);
}

static struct ledger_bytes add_text(struct image *image, const char *text, size_t limit)
{
    return image_add_bytes(image, text, text ? strnlen(text, limit) : 0);
}

static void describe(struct built_in *self, struct process *process)
{
    const struct plan_allocator *allocator = self->allocator;
    struct image *image = &process->image;
    struct text path = text_in(process->frames.path, sizeof process->frames.path);
    loaded_path(&self->loaded, &path);
    struct ledger_built_in row = {
        .module = image_add_bytes(image, path.bytes, path.length),
        .name = add_text(image, allocator->name, sizeof allocator->name),
        .refusal = add_text(image, self->refusal, sizeof allocator->refusal),
        .family = allocator->family,
        .has_malloc = allocator->has_malloc,
    };
    self->is_described = image_append(image, LEDGER_BUILT_INS, &row);
}

void built_in_describe(void)
{
    struct process *process =
        built_in_count || lacked_memory || plans_were_missed() ? process_lock_current() : NULL;
    if (!process)
        return;
    for (size_t i = 0; i < built_in_count; i++)
        if (built_ins[i].module && !built_ins[i].is_described)
            describe(&built_ins[i], process);
    if (lacked_memory)
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    if (plans_were_missed())
        process->image.shared->flags |= LEDGER_IMAGE_UNPLANNED;
    process_unlock();
}

bool built_in_has_plan(const struct link_map *module)
{
    for (size_t i = 0; i < built_in_count; i++)
        if (built_ins[i].module == module && built_ins[i].allocator->family != PLAN_POOL)
            return true;
    return false;
}

bool built_in_has_libcs_malloc(void)
{
    for (const struct built_in *self = built_ins; self < built_ins + built_in_count; self++)
        if (self->allocator->has_malloc && !self->refusal &&
            (self->allocator->family == PLAN_GLIBC || self->allocator->family == PLAN_MUSL))
            return true;
    return false;
}

const char *built_in_malloc_of(const struct link_map *module)
{
    for (const struct built_in *self = built_ins; self < built_ins + built_in_count; self++)
        if (self->module == module && self->allocator->has_malloc && !self->refusal &&
            strnlen(self->allocator->name, sizeof self->allocator->name) <
                sizeof self->allocator->name)
            return self->allocator->name;
    return NULL;
}

/* The library that the malloc hook forwards to, and one that is nothing but an allocator, are
 * hooked through their tables from the start. */
static bool is_redirected(const struct link_map *module)
{
    const char *name = text_base_name(module->l_name);
    return module == next.allocator || text_starts_with(name, "libjemalloc.so") ||
           text_starts_with(name, "libtcmalloc") || text_starts_with(name, "libmimalloc");
}

static void consider(const struct link_map *link)
{
    struct loaded_module module;
    if (link == next.libc || link == dynamic_self() || link->l_addr == libc_loader_base() ||
        !loaded_describe(link, &module) || module.range.start == getauxval(AT_SYSINFO_EHDR))
        return;
    const struct plan *plan = plans_ask(ledger, &module);
    for (size_t i = 0; i < built_in_count; i++)
        if (built_ins[i].module == link && built_ins[i].plan != plan)
            forget(&built_ins[i]);
    if (plan)
        adopt_plan(&module, plan);
    else
        inferred_cfi_set(&module, NULL);
}

static void forget_unloaded(void)
{
    for (size_t i = 0; i < built_in_count; i++) {
        const struct link_map *link = libc_first_module();
        while (link && link != built_ins[i].module)
            link = link->l_next;
        if (!link && built_ins[i].module)
            forget(&built_ins[i]);
    }
}

/* New modules go to the end of the list, and every load passes here before its constructors. */
static void adopt_last(void *count)
{
    const struct link_map *link = libc_first_module();
    while (link->l_next)
        link = link->l_next;
    for (uint64_t i = 1; i < *(uint64_t *)count && link->l_prev; i++)
        link = link->l_prev;
    forget_unloaded();
    for (; link; link = link->l_next)
        consider(link);
    built_in_describe();
}

static int count_loads(struct dl_phdr_info *first, size_t size, void *adopts)
{
    (void)size;
    uint64_t count = first->dlpi_adds - loads_seen;
    loads_seen = first->dlpi_adds;
    if (adopts && count)
        spare_stack_call(adopt_last, &count);
    return 1;
}

/* For when the loader has mapped libraries and has yet to run them. Any thread may call it. */
static void adopt_new_modules(void)
{
    /* The loader changes nothing while it runs a callback. */
    if (ledger && process_is_recorded() && !tls.holds_lock)
        dl_iterate_phdr(count_loads, &loads_seen);
}

static __typeof__(malloc) *loaders_malloc;

/* The loader allocates the order of the constructors once it has mapped a library and all that this
 * needs. A wrapper of dlopen would come too late, and lose the caller's RUNPATH. */
static void *hook_loaders_malloc(size_t size)
{
    if (_r_debug.r_state == RT_ADD)
        adopt_new_modules();
    return loaders_malloc(size);
}

static void adopt_one(void *link)
{
    consider(link);
    built_in_describe();
}

static void adopt_under_musl(const struct link_map *link, bool has_run)
{
    is_too_late = has_run;
    if (process_is_recorded() && !tls.holds_lock)
        spare_stack_call(adopt_one, (void *)link);
}

void built_in_start(struct ledger_header *header)
{
    ledger = header;
    /* Its allocator is hooked already, but its code has no CFI. */
    struct loaded_module libc;
    if (libc_is_musl() && loaded_describe(next.libc, &libc))
        inferred_cfi_set(&libc, plans_ask(ledger, &libc));
    for (const struct link_map *link = libc_first_module(); link; link = link->l_next)
        if (!is_redirected(link))
            consider(link);
    dl_iterate_phdr(count_loads, NULL);
    loaders_malloc = dynamic_address(dynamic_find("malloc", libc_first_module()));
    if (header->plans.is_served && libc_is_musl())
        musl_loads_watch(adopt_under_musl);
    else if (header->plans.is_served)
        redirect_in_loader(loaders_malloc, hook_loaders_malloc);
}
