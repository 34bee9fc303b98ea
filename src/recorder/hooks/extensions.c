/* The hooks are redirected and not exported: programs test for these names to learn which allocator
 * they have.
 */
#include "recorder/hooks/extensions.h"

#include "ledger/entry_points.h"
#include "recorder/accounting/shadow.h"
#include "recorder/hooks/built_in.h"
#include "recorder/hooks/entries.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/loader/allocator_code.h"

/* Names lie in the rows, so the tables need no relocation. */
// clang-format off
static const struct entry_point sized_frees[] = {SIZED_FREE_ENTRY_POINTS {.name = ""}};
static const struct entry_point standard[] = {
    OPERATOR_ENTRY_POINTS SIZED_FREE_ENTRY_POINTS REPLACED_ENTRY_POINTS {.name = ""}};
static const struct entry_point jemalloc[] = {JEMALLOC_ENTRY_POINTS {.name = ""}};
static const struct entry_point tcmalloc[] = {TCMALLOC_ENTRY_POINTS {.name = ""}};
static const struct entry_point mimalloc[] = {MIMALLOC_ENTRY_POINTS {.name = ""}};
/* Built with a prefix, jemalloc stands beside glibc's allocator and not in its place. */
static const struct entry_point prefixed_jemalloc[] = {
    JEMALLOC_ENTRY_POINTS MALLOC_ENTRY_POINTS SIZED_FREE_ENTRY_POINTS {.name = ""}};
// clang-format on

struct family {
    const char *prefix;
    const struct entry_point *table;
    bool is_flat;
};

static struct definition find(const struct family *family, const struct entry_point *row,
                              const struct link_map *library)
{
    char buffer[2 * sizeof row->name];
    struct text name = text_in(buffer, sizeof buffer);
    text_add(&name, family->prefix);
    text_add(&name, row->name);
    return library ? dynamic_find_in(buffer, library) : dynamic_find(buffer, libc_first_module());
}

static bool is_listed(const struct redirections *list, struct definition definition)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].definition.symbol == definition.symbol)
            return true;
    return false;
}

static void redirect_family(struct redirections *list, const struct family *family,
                            const struct link_map *library)
{
    usable_size_function *usable_size = clearing_usable_size_in(library);
    for (const struct entry_point *row = family->table; *row->name; row++) {
        struct definition definition = find(family, row, library);
        if (!definition.symbol || is_listed(list, definition))
            continue;
        void *hook = entries_bind(
            (struct entry){dynamic_address(definition), usable_size, row->shape, family->is_flat});
        if (hook)
            redirections_add(list, definition, hook, true);
        list->overflowed |= !hook;
    }
}

/* Calls within the executable pass through no table that could be changed. */
static bool can_redirect(const struct link_map *library)
{
    return library && library != libc_first_module() && !built_in_has_plan(library);
}

static void redirect_allocator(struct redirections *list, const struct family *family,
                               const struct link_map *library)
{
    if (!can_redirect(library) || library == next.own_malloc)
        return;
    shadow_note_other_allocator();
    allocator_code_add_library(library);
    if (family)
        redirect_family(list, family, library);
    /* One that leaves malloc to glibc may still bring operators. */
    redirect_family(list, &(struct family){"", standard, false}, library);
}

const struct link_map *extensions_libraries[HOLD_KNOWN_ALLOCATORS];

void extensions_redirect(struct redirections *list)
{
    redirect_allocator(list, NULL, next.allocator);
    const struct family families[HOLD_KNOWN_ALLOCATORS] = {{"", jemalloc, true},
                                                           {"", tcmalloc, true},
                                                           {"", mimalloc, false},
                                                           {"je_", prefixed_jemalloc, true}};
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++) {
        const struct link_map *library = find(&families[i], families[i].table, NULL).module;
        extensions_libraries[i] = can_redirect(library) ? library : NULL;
        redirect_allocator(list, &families[i], library);
    }
    /* From glibc 2.43 on, libc has sized frees too. */
    const struct family libcs = {"", sized_frees, false};
    const struct link_map *libc = find(&libcs, sized_frees, NULL).module;
    if (can_redirect(libc))
        redirect_family(list, &libcs, libc);
}
