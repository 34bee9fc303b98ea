#include "plan/allocators/allocators.h"

#include "plan/allocators/more_entries.h"
#include "plan/allocators/prefixed.h"
#include "plan/code/flow.h"
#include "plan/code/functions.h"

#include <string.h>

/* Its `malloc` is left to assign_malloc(), since the program may have replaced that. */
static void find_libc(struct search *search, const struct family *family)
{
    bool is_there = false;
    for (const char *const *marker = family->markers; *marker; marker++)
        is_there |= module_code_find(search->code, *marker) != NULL;
    if (!is_there)
        return;
    struct allocator *allocator = allocator_create(family->id, family->name);
    allocator->prefix = g_strdup("");
    search_add_entries(search, allocator, family->entry_points, "");
    /* Before 1.2.2, musl has no inner names. */
    if (!allocator->entries->len && family->id == PLAN_MUSL)
        search_add_entries(search, allocator, malloc_entry_points, "");
    search_add_internals(search, allocator);
    if (allocator->entries->len)
        g_ptr_array_add(search->found, allocator);
    else
        allocator_destroy(allocator);
}

static struct allocator *create_own(const struct search *search)
{
    /* Stripping leaves `malloc` and hides `sdallocx`, through which its blocks may be freed. */
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT && !search->code->has_all_symbols; i++) {
        if (search_finds_message(search, &families[i])) {
            struct allocator *hidden = allocator_create(families[i].id, families[i].name);
            allocator_refuse(hidden, PLAN_REFUSAL_STRIPPED);
            return hidden;
        }
    }
    return allocator_create(PLAN_OWN_MALLOC, "malloc");
}

static void trace(const struct search *search, struct allocator *allocator)
{
    g_autoptr(GHashTable) others = search_list_entries(search->found, allocator);
    allocator_trace(allocator, search->code, others, search->standard);
}

static struct allocator *find_owner_of_malloc(const struct search *search, struct function *malloc)
{
    struct allocator *owner = search_owner(search, malloc);
    if (!owner)
        owner = search_owner(search, flow_forwards_to(search->code, malloc));
    for (size_t i = 0; i < search->found->len && !owner; i++) {
        if (more_entries_include(search, search->found->pdata[i], malloc))
            owner = search->found->pdata[i];
    }
    return owner;
}

/* The malloc family goes together, as a `memalign` on top of `malloc` returns another address. */
static void assign_malloc(struct search *search)
{
    struct function *malloc = module_code_find(search->code, "malloc");
    if (!malloc)
        return;
    struct allocator *owner = find_owner_of_malloc(search, malloc);
    bool is_new = !owner;
    if (is_new) {
        bool stands_alone = search->code->is_executable && !malloc->is_static;
        if (!search->survey.has_malloc || !(stands_alone || module_code_find(search->code, "free")))
            return;
        owner = create_own(search);
        owner->prefix = g_strdup("");
        g_ptr_array_add(search->found, owner);
    }
    search_add_entries(search, owner, malloc_entry_points, "");
    owner->summary.has_malloc = true;
    if (!is_new)
        return;
    /* They belong to it, though no entry calls them. */
    static const char *const companions[] = {
        "malloc_usable_size", "malloc_trim", "malloc_stats", "malloc_info",
        "mallinfo",           "mallinfo2",   "mallopt"};
    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
        struct function *function = module_code_find(search->code, companions[i]);
        if (function)
            g_hash_table_add(owner->functions, function);
    }
    trace(search, owner);
}

/* They come before the recorder's and make raw system calls, so the program's mappings would be
 * unseen. */
static void add_mapping_stand_ins(const struct search *search, struct allocator *allocator)
{
    static const struct entry_point rows[] = {{"mmap", {.kind = ENTRY_MAPS}},
                                              {"mmap64", {.kind = ENTRY_MAPS}},
                                              {"munmap", {.kind = ENTRY_UNMAPS}},
                                              {"mremap", {.kind = ENTRY_REMAPS}},
                                              {.name = ""}};
    static const struct entry_point of_break[] = {{"sbrk", {.kind = ENTRY_MOVES_BREAK}},
                                                  {.name = ""}};
    /* A static executable's may be libc's, and then has an alias there. */
    const struct function *mmap = module_code_find(search->code, "mmap");
    if (allocator->summary.family != PLAN_TCMALLOC || !search->code->is_executable || !mmap ||
        mmap == module_code_find(search->code, "__mmap"))
        return;
    search_add_entries(search, allocator, rows, "");
    /* There the __sbrk that it calls is patched, and leads to the same hook. */
    if (!search->code->is_static)
        search_add_entries(search, allocator, of_break, "");
}

static uint64_t find_usable_size(const struct search *search, const struct allocator *allocator)
{
    if (allocator->summary.family >= FAMILY_COUNT)
        return 0;
    /* The plain name is that of whichever allocator has `malloc`. */
    bool has_plain_name = *allocator->prefix || allocator->summary.has_malloc;
    for (const char *const *name = families[allocator->summary.family].usable_size; *name; name++) {
        const struct function *function = search_find(search, allocator->prefix, *name);
        if (function && !function->is_ifunc &&
            (has_plain_name || strcmp(*name, "malloc_usable_size") != 0))
            return function->start;
    }
    return 0;
}

static void list_standard(struct search *search, const struct entry_point *rows)
{
    static const char *const endings[] = {"", ".cold"};
    for (; *rows->name; rows++) {
        for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
            struct function *function = search_find(search, rows->name, endings[i]);
            if (function)
                g_hash_table_add(search->standard, function);
        }
    }
}

static void find_all(struct search *search)
{
    list_standard(search, malloc_entry_points);
    list_standard(search, optional_entry_points);
    /* Google's TCMalloc has some of jemalloc's names. */
    prefixed_find(search, &families[PLAN_TCMALLOC]);
    prefixed_find(search, &families[PLAN_MIMALLOC]);
    prefixed_find(search, &families[PLAN_JEMALLOC]);
    for (size_t i = PREFIXED_FAMILY_COUNT; i < FAMILY_COUNT && search->code->is_static; i++)
        find_libc(search, &families[i]);
    for (size_t i = 0; i < search->found->len; i++)
        trace(search, search->found->pdata[i]);
    assign_malloc(search);
    for (size_t i = 0; i < search->found->len; i++) {
        struct allocator *allocator = search->found->pdata[i];
        more_entries_add(search, allocator);
        add_mapping_stand_ins(search, allocator);
        allocator->summary.usable_size = find_usable_size(search, allocator);
    }
}

GPtrArray *allocators_find(struct module_code *code)
{
    g_autoptr(GHashTable) standard = function_set_create();
    struct search search = {.code = code,
                            .found = g_ptr_array_new_with_free_func(allocator_destroy),
                            .standard = standard};
    if (survey_init(&search.survey, code))
        find_all(&search);
    survey_deinit(&search.survey);
    return search.found;
}
