#include "plan/variables/allocator_variables.h"

#include "base/cleanup.h"
#include "plan/code/functions.h"
#include "plan/variables/private_variables.h"
#include "plan/variables/references.h"

#include <string.h>

/* A known allocator's variables that hold addresses, or numbers like them. Much of its code is
 * reached only through its controls, so who refers to them says less than their names do. */
static const char *const known_names[PLAN_POOL + 1][12] = {
    [PLAN_JEMALLOC] = {"tsd_tls", "*je_tsd_*", "*je_tcache*", "*je_arena_*", "*je_arenas",
                       "*je_extents_rtree", "*je_sz_*", "*je_bin_infos", "*je_opt_*", "dss_base"},
    [PLAN_TCMALLOC] = {"_ZN8tcmalloc*", "_ZZN8tcmalloc*", "_ZL16current_instance"},
    [PLAN_MIMALLOC] = {"_mi_*", "__mi_*", "mi_arena*", "mi_segment_*", "mi_page_map*",
                       "mi_subproc*", "tld_main", "theap_main"},
    [PLAN_GLIBC] = {"main_arena", "mp_"},
    [PLAN_MUSL] = {"__malloc_context"},
};

/* All as references.h has their addresses. */
struct search {
    GPtrArray *patterns; /* Of the known names. */
    uint64_t storage;    /* Where the thread-local variables start. */
    GArray *variables, *owned;
};

static bool is_known(const struct search *search, const char *symbol)
{
    /* Less the suffixes of link-time optimisation. */
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, "."));
    for (guint i = 0; i < search->patterns->len; i++)
        if (g_pattern_match_simple(search->patterns->pdata[i], name))
            return true;
    return false;
}

static void add_symbols(struct search *search, const struct elf_file *file)
{
    Elf_Scn *section = file ? elf_section_of_type(file->elf, SHT_SYMTAB) : NULL;
    if (file && !section)
        section = elf_section_of_type(file->elf, SHT_DYNSYM);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        uint64_t start = symbol.st_value + (type == STT_TLS ? search->storage : 0);
        if (symbol.st_shndx == SHN_UNDEF || (type != STT_OBJECT && type != STT_TLS))
            continue;
        plan_ranges_add(search->variables, start, start + symbol.st_size);
        const char *name = elf_strptr(file->elf, elf64_getshdr(section)->sh_link, symbol.st_name);
        if (name && is_known(search, name))
            plan_ranges_add(search->owned, start, start + symbol.st_size);
    }
}

static void note_allocators(struct allocator_variables *variables, GPtrArray *patterns,
                            const struct plan *plan)
{
    const struct plan_allocator *allocators = plan_part(plan, PLAN_ALLOCATORS);
    for (uint32_t i = 0; i < plan->parts[PLAN_ALLOCATORS].count; i++) {
        if (allocators[i].refusal[0])
            continue;
        bool has_classes =
            allocators[i].family == PLAN_JEMALLOC || allocators[i].family == PLAN_MIMALLOC;
        variables->has_own_malloc |= allocators[i].family == PLAN_OWN_MALLOC;
        variables->has_classes |= has_classes;
        variables->malloc_has_classes |= has_classes && allocators[i].has_malloc;
        for (const char *const *name = known_names[allocators[i].family]; *name; name++)
            g_ptr_array_add(patterns, (char *)*name);
    }
}

/* As an allocator's own shared library is, which is mostly stripped. */
static bool is_all_allocator(struct module_code *module, const GArray *code)
{
    size_t count = 0;
    const struct function *functions = module_code_functions(module, &count);
    for (size_t i = 0; i < count; i++)
        if (!plan_ranges_find(code, functions[i].start))
            return false;
    return count && !module->is_executable;
}

static void find_owned(struct allocator_variables *variables, const struct plan *plan,
                       struct module_code *module)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    g_autoptr(GArray) all = plan_ranges_create(), owned = plan_ranges_create(),
                      code = plan_ranges_create();
    g_array_append_vals(code, plan_part(plan, PLAN_CODE), plan->parts[PLAN_CODE].count);
    note_allocators(variables, patterns, plan);
    uint64_t storage = REFERENCE_THREAD_POINTER + (uint64_t)variables->storage.offset;
    struct search search = {patterns, storage, all, owned};
    add_symbols(&search, module->files.names);
    add_symbols(&search, module->files.more_names);
    plan_ranges_sort(all);
    /* An own malloc has no names to go by. */
    if (variables->has_own_malloc)
        private_variables_find(module, code, all, owned);
    else
        g_array_append_vals(variables->code, code->data, code->len);
    if (is_all_allocator(module, code)) {
        plan_ranges_add(owned, 0, REFERENCE_THREAD_POINTER / 2);
        plan_ranges_add(owned, storage, storage + variables->storage.size);
    }
    plan_ranges_sort(owned);
    for (guint i = 0; i < owned->len; i++) {
        struct plan_range range = plan_ranges_at(owned, i);
        if (range.start < storage)
            plan_ranges_add(variables->owned, range.start, range.end);
        else
            plan_ranges_add(variables->thread_locals, range.start - storage, range.end - storage);
    }
    for (guint i = 0; i < all->len && plan_ranges_at(all, i).start < storage; i++)
        g_array_append_vals(variables->all, &g_array_index(all, struct plan_range, i), 1);
}

struct allocator_variables *allocator_variables_create(const char *path,
                                                       const struct symbolizer_options *options)
{
    struct allocator_variables *variables = g_new0(struct allocator_variables, 1);
    variables->owned = plan_ranges_create();
    variables->thread_locals = plan_ranges_create();
    variables->code = plan_ranges_create();
    variables->all = plan_ranges_create();
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(path);
    if (!file)
        return variables;
    struct module module = {
        .path = path, .build_id = file->build_id, .modified_ns = file->modified_ns};
    g_autoptr(GBytes) plan = plan_make(&module, &(struct plan_options){.symbols = *options});
    CLEANUP(module_code_release) struct module_code *code = module_code_open(&module, options);
    if (!plan || !code)
        return variables;
    variables->storage = storage_place_find(file->elf);
    find_owned(variables, g_bytes_get_data(plan, NULL), code);
    return variables;
}

void allocator_variables_destroy(struct allocator_variables *variables)
{
    if (!variables)
        return;
    g_array_unref(variables->owned);
    g_array_unref(variables->thread_locals);
    g_array_unref(variables->code);
    g_array_unref(variables->all);
    g_free(variables);
}
