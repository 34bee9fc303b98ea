#include "recorder/loader/redirect.h"

#include "musl_code.h"
#include "plt.h"
#include "recorder/libc/libc.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/os.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* Keeps one read-only segment writable at a time, as neighbouring changes tend to share one. */
struct patcher {
    struct loaded_module module;
    struct range open;
    int protection;
    bool failed;
};

static void close_segment(struct patcher *patcher)
{
    if (patcher->open.start)
        os_call(mprotect, patcher->open.start, patcher->open.end - patcher->open.start,
                patcher->protection);
    patcher->open = (struct range){0};
}

static bool make_writable(struct patcher *patcher, uintptr_t address)
{
    if (range_holds(patcher->open, address))
        return true;
    const Elf64_Phdr *header = loaded_header_at(&patcher->module, address);
    if (!header)
        return false;
    uintptr_t page_mask = -os_page_size();
    struct range pages;
    if (header->p_flags & PF_W) {
        pages = loaded_segment(&patcher->module, PT_GNU_RELRO);
        pages = (struct range){pages.start & page_mask, pages.end & page_mask};
        if (!range_holds(pages, address))
            return true;
    } else {
        uintptr_t start = patcher->module.bias + header->p_vaddr;
        pages = (struct range){start & page_mask, os_round_to_pages(start + header->p_filesz)};
    }
    close_segment(patcher);
    patcher->protection = PROT_READ | (header->p_flags & PF_X ? PROT_EXEC : 0);
    if (os_call(mprotect, pages.start, pages.end - pages.start, patcher->protection | PROT_WRITE))
        return false;
    patcher->open = pages;
    return true;
}

static void store(struct patcher *patcher, uintptr_t *word, uintptr_t value)
{
    if (make_writable(patcher, (uintptr_t)word))
        __atomic_store_n(word, value, __ATOMIC_RELEASE); /* The hook's own set-up comes first. */
    else
        patcher->failed = true;
}

static void restore_plt_entry(struct patcher *patcher, const Elf64_Rela *relocation,
                              const uintptr_t *slot)
{
    uintptr_t entry = plt_marked_entry(relocation, patcher->module.bias);
    const Elf64_Phdr *header = entry ? loaded_header_at(&patcher->module, entry) : NULL;
    uintptr_t jump = header && header->p_flags & PF_X ? plt_direct_jump(entry, *slot) : 0;
    if (jump && make_writable(patcher, jump))
        plt_jump_through(jump, slot);
    else if (jump)
        patcher->failed = true;
}

/* The redirections whose originals may be in a slot, and the span of those. */
struct rebinding {
    const struct redirection *entries;
    size_t count;
    struct range originals;
};

/* Matching by value finds exactly the slots that are bound to the function, under any alias. */
static void rebind(struct patcher *patcher, const struct rebinding *list, uintptr_t *slot,
                   const Elf64_Rela *relocation)
{
    if ((uintptr_t)slot % sizeof *slot || !range_holds(list->originals, *slot))
        return;
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].already_bound && *slot == list->entries[i].original) {
            if (relocation)
                restore_plt_entry(patcher, relocation, slot);
            store(patcher, slot, list->entries[i].hook);
        }
}

static void rebind_module(struct patcher *patcher, const struct rebinding *list)
{
    struct relocations tables[2];
    dynamic_relocations(patcher->module.link_map, tables);
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (size_t i = 0; i < tables[table].count; i++) {
            const Elf64_Rela *entry = &tables[table].entries[i];
            if (arch_relocation_holds_address(ELF64_R_TYPE(entry->r_info)))
                rebind(patcher, list, (uintptr_t *)(patcher->module.bias + entry->r_offset), entry);
        }
    /* The loader keeps its pointers to the allocator in plain variables. */
    if (patcher->module.bias == libc_loader_base()) {
        struct range relro = loaded_segment(&patcher->module, PT_GNU_RELRO);
        for (uintptr_t at = relro.start; at + sizeof at <= relro.end; at += sizeof at)
            rebind(patcher, list, (uintptr_t *)at, NULL);
    }
}

void redirections_add(struct redirections *list, struct definition definition, void *hook,
                      bool already_bound)
{
    if (!definition.symbol || ELF64_ST_TYPE(definition.symbol->st_info) != STT_FUNC)
        return;
    if (list->count == MAX_REDIRECTIONS)
        list->overflowed = true;
    else
        list->entries[list->count++] = (struct redirection){
            definition, (uintptr_t)dynamic_address(definition), (uintptr_t)hook, already_bound};
}

static struct range span_of_bound(const struct redirections *list)
{
    struct range span = {0};
    for (const struct redirection *entry = list->entries; entry < list->entries + list->count;
         entry++) {
        if (entry->already_bound && (!span.start || entry->original < span.start))
            span.start = entry->original;
        if (entry->already_bound && entry->original >= span.end)
            span.end = entry->original + 1;
    }
    return span;
}

bool redirections_apply(const struct redirections *list)
{
    struct rebinding rebinding = {list->entries, list->count, span_of_bound(list)};
    struct patcher patcher = {0};
    for (const struct link_map *module = libc_first_module(); module; module = module->l_next) {
        if (module->l_ld == _DYNAMIC || !loaded_describe(module, &patcher.module))
            continue;
        for (const struct redirection *entry = list->entries; entry < list->entries + list->count;
             entry++)
            if (entry->definition.module == module)
                store(&patcher, &entry->definition.symbol->st_value, entry->hook - module->l_addr);
        if (rebinding.originals.start)
            rebind_module(&patcher, &rebinding);
        close_segment(&patcher);
    }
    return !patcher.failed && !list->overflowed;
}

void redirect_in_loader(void *original, void *hook)
{
    struct redirection entry = {.original = (uintptr_t)original, (uintptr_t)hook, true};
    struct patcher patcher = {0};
    if (loaded_find_by_walking(libc_loader_base(), &patcher.module))
        rebind_module(&patcher,
                      &(struct rebinding){&entry, 1, {entry.original, entry.original + 1}});
    close_segment(&patcher);
}

bool redirect_calls(struct definition caller, const void *callee, void *hook)
{
    struct patcher patcher = {0};
    if (!callee || !caller.symbol || !loaded_describe(caller.module, &patcher.module))
        return false;
    uintptr_t start = (uintptr_t)dynamic_address(caller), end = start + caller.symbol->st_size;
    bool found = false;
    for (uintptr_t at = start; at + ARCH_DIRECT_CALL_SIZE <= end; at += ARCH_CODE_ALIGNMENT) {
        uint8_t code[ARCH_DIRECT_CALL_SIZE];
        if (arch_call_target(at) != (uintptr_t)callee)
            continue;
        found = true;
        patcher.failed |=
            !arch_encode_call(code, at, (uintptr_t)hook) || !make_writable(&patcher, at);
        if (patcher.failed)
            break;
        __builtin_memcpy((void *)at, code, sizeof code);
        __builtin___clear_cache((char *)at, (char *)at + sizeof code);
    }
    close_segment(&patcher);
    return found && !patcher.failed;
}

void redirect_withdraw(struct definition definition)
{
    static struct redirections list;
    struct patcher patcher = {0};
    list.count = 0;
    redirections_add(&list, definition, NULL, true);
    if (!list.count || !loaded_describe(definition.module, &patcher.module))
        return;
    redirections_apply(&list);
    store(&patcher, &definition.symbol->st_value, 0);
    close_segment(&patcher);
}

void redirections_reverse(struct redirections *list)
{
    for (struct redirection *entry = list->entries; entry < list->entries + list->count; entry++) {
        uintptr_t original = entry->original;
        entry->original = entry->hook;
        entry->hook = original;
    }
}
