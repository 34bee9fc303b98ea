#include "plan/allocators/allocators.h"

#include "base/cleanup.h"
#include "plan/allocators/survey.h"
#include "plan/code/bypass.h"
#include "plan/code/flow.h"

#include <string.h>

/* With fewer, and none of its internals, a likeness of names may be chance. */
enum { FEWEST_ENTRIES_ALONE = 3 };

struct search {
    struct module_code *code;
    struct survey survey;
    GPtrArray *found;
    GHashTable *standard; /* The functions with libc's or C++'s names, and their parts. */
};

static struct function *find_prefixed(struct module_code *code, const char *prefix,
                                      const char *name)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    return module_code_find(code, whole);
}

static struct allocator *owner_of(const struct search *search, const struct function *function)
{
    for (size_t i = 0; i < search->found->len; i++) {
        if (allocator_entry_at(search->found->pdata[i], function))
            return search->found->pdata[i];
    }
    return NULL;
}

static void add_entries(const struct search *search, struct allocator *allocator,
                        const struct entry_point *rows, const char *prefix)
{
    for (; *rows->name; rows++) {
        g_autofree char *name = g_strconcat(prefix, rows->name, NULL);
        struct function *function = module_code_find(search->code, name);
        const struct allocator *owner = function ? owner_of(search, function) : NULL;
        if (function && (!owner || owner == allocator))
            allocator_add_entry(allocator, function, name, rows->shape);
    }
}

static bool matches(const char *name, const char *prefix, const char *const *patterns)
{
    const char *rest = g_str_has_prefix(name, prefix) ? name + strlen(prefix) : name;
    for (; *patterns; patterns++) {
        size_t fixed = strcspn(*patterns, "*");
        if (((*rest == **patterns || !fixed) && strncmp(rest, *patterns, fixed) == 0 &&
             g_pattern_match_simple(*patterns, rest)))
            return true;
    }
    return false;
}

struct naming {
    struct module_code *code;
    struct allocator *allocator;
    const char *private_prefix; /* Or NULL. */
};

static void add_if_named(const struct code_symbol *symbol, void *context)
{
    const struct naming *naming = context;
    struct allocator *allocator = naming->allocator;
    const struct family *family = &families[allocator->summary.family];
    const char *prefix = naming->private_prefix ? naming->private_prefix : allocator->prefix;
    bool is_slow =
        matches(symbol->name, prefix, family->slow_paths) && !strstr(symbol->name, ".cold");
    if (!is_slow && !matches(symbol->name, allocator->prefix, family->internals) &&
        !(naming->private_prefix && *prefix && g_str_has_prefix(symbol->name, prefix)))
        return;
    struct function *function = module_code_function_at(naming->code, symbol->address);
    if (function)
        g_hash_table_add(allocator->functions, function);
    if (function && is_slow && !allocator_entry_at(allocator, function))
        g_hash_table_add(allocator->slow_paths, function);
}

static GHashTable *reach_of_entries(struct module_code *code, const struct allocator *allocator,
                                    GHashTable *barred)
{
    GHashTable *reached = function_set_create();
    for (size_t i = 0; i < allocator->entries->len; i++)
        flow_reach(code, allocator_entry(allocator, i)->function, barred, reached);
    return reached;
}

static GHashTable *entries_of_others(const GPtrArray *allocators, const struct allocator *allocator)
{
    GHashTable *entries = function_set_create();
    for (size_t i = 0; i < allocators->len; i++) {
        const struct allocator *other = allocators->pdata[i];
        for (size_t j = 0; other != allocator && j < other->entries->len; j++) {
            if (!allocator_entry_at(allocator, allocator_entry(other, j)->function))
                g_hash_table_add(entries, allocator_entry(other, j)->function);
        }
    }
    return entries;
}

static const char *private_prefix_of(const struct search *search, GHashTable *reached)
{
    const GPtrArray *prefixes = search->survey.private_prefixes;
    for (size_t i = 0; i < prefixes->len; i++) {
        const char *prefix = prefixes->pdata[i];
        if (g_hash_table_contains(reached,
                                  find_prefixed(search->code, prefix, "arena_malloc_hard")) ||
            g_hash_table_contains(reached,
                                  find_prefixed(search->code, prefix, "tcache_alloc_small_hard")))
            return prefix;
    }
    return NULL;
}

static bool calls_any(struct module_code *code, struct function *function, GHashTable *set)
{
    const struct flow *flow = flow_of(code, function);
    for (size_t i = 0; i < flow->count; i++) {
        if (g_hash_table_contains(set, flow_callee(code, function, &flow->links[i])))
            return true;
    }
    return false;
}

/* jemalloc has static functions such as `do_rallocx` and `imalloc`, and those are no prefixes. */
static bool can_allocate(const struct allocator *allocator)
{
    bool is_usual = !*allocator->prefix || g_str_has_suffix(allocator->prefix, "_");
    for (size_t i = 0; i < allocator->entries->len; i++) {
        const struct allocator_entry *entry = allocator_entry(allocator, i);
        if (entry->shape.kind == ENTRY_MAKES && (is_usual || !entry->function->is_static))
            return true;
    }
    return false;
}

/* Drops the entries that only pass calls on to another candidate's, such as a `malloc` on top of
 * `je_malloc`, or Arrow's `arrow_mi_free`. */
static void drop_wrappers(struct module_code *code, struct allocator *allocator, GHashTable *others)
{
    for (size_t i = allocator->entries->len; i-- > 0;) {
        if (calls_any(code, allocator_entry(allocator, i)->function, others)) {
            g_free(allocator_entry(allocator, i)->name);
            g_array_remove_index(allocator->entries, i);
        }
    }
}

/* Gives a candidate the functions that its family's names show, and returns whether it is real. */
static bool confirm(const struct search *search, struct allocator *allocator, GHashTable *others)
{
    drop_wrappers(search->code, allocator, others);
    g_autoptr(GHashTable) reached = reach_of_entries(search->code, allocator, others);
    struct naming naming = {search->code, allocator, NULL};
    if (allocator->summary.family == PLAN_JEMALLOC) {
        naming.private_prefix = private_prefix_of(search, reached);
        if (!naming.private_prefix && search->survey.private_prefixes->len &&
            search->code->has_all_symbols)
            return false;
    }
    module_code_each_symbol(search->code, add_if_named, &naming);
    bool has_internals = naming.private_prefix || g_hash_table_size(allocator->slow_paths);
    return can_allocate(allocator) &&
           (has_internals || allocator->entries->len >= FEWEST_ENTRIES_ALONE);
}

static bool is_own_library(const struct module_code *code, const struct family *family,
                           const char *prefix)
{
    return code->soname && g_str_has_prefix(code->soname, family->soname) &&
           (!*prefix || strcmp(prefix, "je_") == 0);
}

static void add_candidate(const struct search *search, const struct family *family,
                          const char *prefix, GPtrArray *candidates)
{
    for (size_t i = 0; i < candidates->len; i++) {
        if (strcmp(((struct allocator *)candidates->pdata[i])->prefix, prefix) == 0)
            return;
    }
    if (is_own_library(search->code, family, prefix))
        return;
    struct allocator *allocator = allocator_create(family->id, family->name);
    allocator->prefix = g_strdup(prefix);
    add_entries(search, allocator, family->entry_points, prefix);
    if (can_allocate(allocator))
        g_ptr_array_add(candidates, allocator);
    else
        allocator_destroy(allocator);
}

static void find_family(struct search *search, const struct family *family)
{
    const GPtrArray *prefixes = search->survey.prefixes[family->id];
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (size_t i = 0; i < prefixes->len; i++)
        add_candidate(search, family, prefixes->pdata[i], candidates);
    /* A linker may have dropped every public marker. The private prefix usually ends in "je_". */
    const GPtrArray *privates = search->survey.private_prefixes;
    for (size_t i = 0; family->id == PLAN_JEMALLOC && i < privates->len; i++) {
        const char *private = privates->pdata[i];
        g_autofree char *public =
            g_strndup(private, strlen(private) - (g_str_has_suffix(private, "je_") ? 3 : 0));
        add_candidate(search, family, public, candidates);
        add_candidate(search, family, "", candidates);
    }
    g_autoptr(GPtrArray) others =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < candidates->len; i++)
        g_ptr_array_add(others, entries_of_others(candidates, candidates->pdata[i]));
    for (size_t i = 0; i < candidates->len; i++) {
        struct allocator *allocator = candidates->pdata[i];
        bool is_real = confirm(search, allocator, others->pdata[i]);
        /* One allocator may have two sets of names. */
        struct allocator *same = NULL;
        for (size_t j = 0; is_real && !same && j < allocator->entries->len; j++)
            same = owner_of(search, allocator_entry(allocator, j)->function);
        if (same)
            add_entries(search, same, family->entry_points, allocator->prefix);
        if (is_real && !same)
            g_ptr_array_add(search->found, allocator);
        else
            allocator_destroy(allocator);
    }
}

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
    add_entries(search, allocator, family->entry_points, "");
    /* Before 1.2.2, musl has no inner names. */
    if (!allocator->entries->len && family->id == PLAN_MUSL)
        add_entries(search, allocator, malloc_entry_points, "");
    module_code_each_symbol(search->code, add_if_named,
                            &(struct naming){search->code, allocator, NULL});
    if (can_allocate(allocator))
        g_ptr_array_add(search->found, allocator);
    else
        allocator_destroy(allocator);
}

/* Whether the function is the allocator's, or reaches its code other than through an entry. */
static bool is_part_of(const struct search *search, const struct allocator *allocator,
                       struct function *function)
{
    if (allocator_entry_at(allocator, function))
        return true;
    g_autoptr(GHashTable) entries = function_set_create();
    for (size_t i = 0; i < search->found->len; i++) {
        const struct allocator *any = search->found->pdata[i];
        for (size_t j = 0; j < any->entries->len; j++)
            g_hash_table_add(entries, allocator_entry(any, j)->function);
    }
    g_autoptr(GHashTable) reached = function_set_create();
    flow_reach(search->code, function, entries, reached);
    g_autoptr(GList) list = g_hash_table_get_keys(reached);
    for (GList *each = list; each; each = each->next) {
        /* An allocator may call `strdup` or `new` for itself, and that does not make them its own.
         */
        if (g_hash_table_contains(allocator->functions, each->data) &&
            !g_hash_table_contains(search->standard, each->data))
            return true;
    }
    return false;
}

static bool leads_to(const struct search *search, const struct allocator *allocator,
                     struct function *function)
{
    if (allocator->summary.family == PLAN_MUSL) {
        /* Built without optimisation, or for size, its stub makes a call. */
        struct function *inner = module_code_find(search->code, "__libc_malloc_impl");
        if (inner && module_code_find(search->code, "default_malloc") == function)
            return true;
    }
    return allocator_entry_at(allocator, flow_forwards_to(search->code, function)) ||
           is_part_of(search, allocator, function);
}

static bool holds_text(const struct module_code *code, const char *text)
{
    const Elf_Data *data = elf_rawdata(elf_section_named(code->files.binary->elf, ".rodata"), NULL);
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

static struct allocator *create_own(const struct search *search)
{
    /* Stripping leaves `malloc` and hides `sdallocx`, through which its blocks may be freed. */
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT && !search->code->has_all_symbols; i++) {
        if (holds_text(search->code, families[i].message)) {
            struct allocator *hidden = allocator_create(families[i].id, families[i].name);
            allocator_refuse(hidden, "only some of its functions have symbols");
            return hidden;
        }
    }
    return allocator_create(PLAN_OWN_MALLOC, "malloc");
}

static void trace(const struct search *search, struct allocator *allocator)
{
    g_autoptr(GHashTable) others = entries_of_others(search->found, allocator);
    allocator_trace(allocator, search->code, others, search->standard);
}

/* The malloc family goes together, as a `memalign` on top of `malloc` returns another address. */
static void assign_malloc(struct search *search)
{
    struct function *malloc = module_code_find(search->code, "malloc");
    if (!malloc)
        return;
    struct allocator *owner = owner_of(search, malloc);
    for (size_t i = 0; i < search->found->len && !owner; i++) {
        if (leads_to(search, search->found->pdata[i], malloc))
            owner = search->found->pdata[i];
    }
    bool is_new = !owner;
    if (is_new) {
        bool stands_alone = search->code->is_executable && !malloc->is_static;
        if (!search->survey.has_malloc || !(stands_alone || module_code_find(search->code, "free")))
            return;
        owner = create_own(search);
        owner->prefix = g_strdup("");
        g_ptr_array_add(search->found, owner);
    }
    add_entries(search, owner, malloc_entry_points, "");
    owner->summary.has_malloc = true;
    if (is_new)
        trace(search, owner);
}

static bool has_bypass_in(const GArray *bypasses, const struct function *function)
{
    for (size_t i = 0; i < bypasses->len; i++) {
        if (g_array_index(bypasses, struct bypass, i).outsider == function)
            return true;
    }
    return false;
}

/* Adds the entry's helpers that belong to nothing else, such as its cold part. */
static void adopt(const struct search *search, struct allocator *allocator,
                  struct function *function)
{
    g_autoptr(GHashTable) others = entries_of_others(search->found, allocator);
    flow_reach(search->code, function, others, allocator->reached);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    if (g_hash_table_add(allocator->functions, function))
        g_ptr_array_add(waiting, function);
    while (waiting->len) {
        struct function *next = g_ptr_array_remove_index(waiting, waiting->len - 1);
        const struct flow *flow = flow_of(search->code, next);
        for (size_t i = 0; i < flow->count; i++) {
            struct function *callee = flow_callee(search->code, next, &flow->links[i]);
            /* jemalloc's operators share templates, which are not static. */
            if (callee && (callee->is_static || strstr(callee->name, "fallback_impl")) &&
                g_hash_table_add(allocator->functions, callee))
                g_ptr_array_add(waiting, callee);
        }
    }
}

/* An operator that has `malloc` inlined is an entry point, and no bypass. */
static void finish(const struct search *search, struct allocator *allocator)
{
    g_autoptr(GArray) bypasses = allocator_find_bypasses(allocator, search->code);
    for (const struct entry_point *row = optional_entry_points; *row->name; row++) {
        struct function *function = module_code_find(search->code, row->name);
        const struct allocator *owner = function ? owner_of(search, function) : NULL;
        if (function &&
            (owner ? owner == allocator
                   : has_bypass_in(bypasses, function) || is_part_of(search, allocator, function)))
            allocator_add_entry(allocator, function, row->name, row->shape);
    }
    for (size_t i = 0; i < allocator->entries->len; i++)
        adopt(search, allocator, allocator_entry(allocator, i)->function);
    for (size_t i = bypasses->len; i-- > 0;) {
        if (g_hash_table_contains(allocator->functions,
                                  g_array_index(bypasses, struct bypass, i).outsider))
            g_array_remove_index(bypasses, i);
    }
    allocator_refuse_bypasses(allocator, bypasses);
    if (allocator->summary.family >= FAMILY_COUNT)
        return;
    for (const char *const *name = families[allocator->summary.family].usable_size;
         *name && !allocator->summary.usable_size; name++) {
        const struct function *function = find_prefixed(search->code, allocator->prefix, *name);
        /* The plain name is that of whichever allocator has `malloc`. */
        if (function && (*allocator->prefix || **name != 'm' || (*name)[1] == 'i' ||
                         allocator->summary.has_malloc))
            allocator->summary.usable_size = function->start;
    }
}

static void list_standard(struct search *search, const struct entry_point *rows)
{
    for (; *rows->name; rows++) {
        g_autofree char *cold = g_strconcat(rows->name, ".cold", NULL);
        const char *names[] = {rows->name, cold};
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            struct function *function = module_code_find(search->code, names[i]);
            if (function)
                g_hash_table_add(search->standard, function);
        }
    }
}

static bool is_worth_searching(const struct search *search)
{
    const struct survey *survey = &search->survey;
    if (survey->has_sanitizer || (survey->has_libc && !search->code->is_executable))
        return false;
    bool is_worth = survey->has_malloc || survey->private_prefixes->len || search->code->is_static;
    for (size_t i = 0; i < PREFIXED_FAMILY_COUNT; i++)
        is_worth |= survey->prefixes[i]->len > 0;
    return is_worth;
}

GPtrArray *allocators_find(struct module_code *code)
{
    g_autoptr(GHashTable) standard = function_set_create();
    struct search search = {.code = code,
                            .found = g_ptr_array_new_with_free_func(allocator_destroy),
                            .standard = standard};
    survey_init(&search.survey, code);
    /* Its blocks come through Python's own hooks. */
    if (search.survey.has_python) {
        GPtrArray *prefixes = search.survey.prefixes[PLAN_MIMALLOC];
        unsigned plain = 0;
        if (g_ptr_array_find_with_equal_func(prefixes, "", g_str_equal, &plain))
            g_ptr_array_remove_index(prefixes, plain);
    }
    if (is_worth_searching(&search)) {
        list_standard(&search, malloc_entry_points);
        list_standard(&search, optional_entry_points);
        /* Google's TCMalloc has some of jemalloc's names. */
        find_family(&search, &families[PLAN_TCMALLOC]);
        find_family(&search, &families[PLAN_MIMALLOC]);
        find_family(&search, &families[PLAN_JEMALLOC]);
        for (size_t i = PREFIXED_FAMILY_COUNT; i < FAMILY_COUNT && code->is_static; i++)
            find_libc(&search, &families[i]);
        for (size_t i = 0; i < search.found->len; i++)
            trace(&search, search.found->pdata[i]);
        assign_malloc(&search);
        for (size_t i = 0; i < search.found->len; i++)
            finish(&search, search.found->pdata[i]);
    }
    survey_deinit(&search.survey);
    return search.found;
}
