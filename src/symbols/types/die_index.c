#include "symbols/types/die_index.h"

#include "base/copy.h"
#include "symbols/elf_file.h"
#include "symbols/scope_tree.h"

/* The bytes of an entry that has children, with theirs. */
struct extent {
    uintptr_t start, end;
};

struct definition {
    Dwarf_Die die;
    bool is_ambiguous;
};

struct die_index {
    Dwarf *dwarf, *shared;
    uint64_t code_start;
    GHashTable *extents;     /* From a scope's entry to a GArray of those directly in it. */
    GHashTable *definitions; /* By the hash of the whole name. */
    struct range_table units;
    bool has_units;
    GHashTable *functions; /* From a unit's offset to its struct scope_tree. */
    struct symbol_table *no_symbols;
};

static void functions_destroy(void *tree)
{
    scope_tree_deinit(tree);
    g_free(tree);
}

struct die_index *die_index_create(struct variables *variables)
{
    struct variables_debug debug = variables_open_debug(variables);
    if (!debug.dwarf)
        return NULL;
    struct die_index *index = g_new(struct die_index, 1);
    *index =
        (struct die_index){debug.dwarf,
                           debug.shared,
                           elf_code_start(variables_files(variables)->debug->elf),
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                           .functions = g_hash_table_new_full(NULL, NULL, NULL, functions_destroy),
                           .no_symbols = symbol_table_create(NULL, SYMBOL_FUNCTION)};
    return index;
}

void die_index_destroy(struct die_index *index)
{
    if (!index)
        return;
    g_hash_table_unref(index->extents);
    g_clear_pointer(&index->definitions, g_hash_table_unref);
    g_hash_table_unref(index->functions);
    range_table_deinit(&index->units);
    symbol_table_destroy(index->no_symbols);
    g_free(index);
}

static const GArray *extents_in(struct die_index *index, Dwarf_Die *scope)
{
    GArray *extents = g_hash_table_lookup(index->extents, scope->addr);
    if (extents)
        return extents;
    extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
    bool is_open = false;
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        if (is_open)
            g_array_index(extents, struct extent, extents->len - 1).end = (uintptr_t)child.addr;
        is_open = dwarf_haschildren(&child) > 0;
        if (is_open)
            g_array_append_vals(extents, &(struct extent){(uintptr_t)child.addr, UINTPTR_MAX}, 1);
    }
    g_hash_table_insert(index->extents, scope->addr, extents);
    return extents;
}

static int compare_with_extent(const void *address, const void *element)
{
    const struct extent *extent = element;
    return (uintptr_t)address <= extent->start ? -1 : (uintptr_t)address >= extent->end;
}

size_t die_index_scopes(struct die_index *index, Dwarf_Die die, Dwarf_Die scopes[DEEPEST_SCOPE])
{
    die = die_declaration(die);
    Dwarf_Die scope;
    size_t count = 0;
    if (!dwarf_diecu(&die, &scope, NULL, NULL))
        return 0;
    for (int depth = 0; depth < DEEPEST_SCOPE; depth++) {
        const GArray *extents = extents_in(index, &scope);
        const struct extent *inner = extents->len ? bsearch(die.addr, extents->data, extents->len,
                                                            sizeof *inner, compare_with_extent)
                                                  : NULL;
        if (!inner)
            break;
        scope = (Dwarf_Die){.addr = (void *)inner->start, .cu = die.cu};
        int tag = dwarf_tag(&scope);
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag_is_record(tag))
            scopes[count++] = scope;
    }
    return count;
}

static const char *scope_name(Dwarf_Die *scope)
{
    Dwarf_Die whole;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    return dwarf_diename(die_follow(scope, DW_AT_signature, &whole) ? &whole : scope);
}

/* A scope that is defined apart from its declaration has that one's scopes. */
static void append_scopes(struct die_index *index, Dwarf_Die die, GString *name, int depth)
{
    Dwarf_Die scopes[DEEPEST_SCOPE];
    size_t count = die_index_scopes(index, die, scopes), first = count;
    while (first > 0 && die_declaration(scopes[first - 1]).addr == scopes[first - 1].addr)
        first--;
    if (first > 0 && depth < DEEPEST_SCOPE)
        append_scopes(index, scopes[first - 1], name, depth + 1);
    for (size_t i = first - (first > 0); i < count; i++)
        if (scope_name(&scopes[i]))
            g_string_append(g_string_append(name, scope_name(&scopes[i])), "::");
}

char *die_index_name(struct die_index *index, Dwarf_Die die)
{
    const char *own = dwarf_diename(&die);
    if (!own)
        return NULL;
    GString *name = g_string_new(NULL);
    append_scopes(index, die, name, 0);
    return g_string_free(g_string_append(name, own), FALSE);
}

/* FNV-1a, which can be continued from a scope's name. */
#define EMPTY_HASH UINT64_C(0xcbf29ce484222325)

static uint64_t hash_more(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

static const char *first_member_name(Dwarf_Die *record)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, record)
        if (dwarf_tag(&child) == DW_TAG_member &&
            dwarf_hasattr(&child, DW_AT_data_member_location) &&
            !dwarf_hasattr(&child, DW_AT_artificial))
            return dwarf_diename(&child);
    return NULL;
}

static void add_definition(struct die_index *index, uint64_t hash, Dwarf_Die *die, bool is_library)
{
    struct definition *known = g_hash_table_lookup(index->definitions, GSIZE_TO_POINTER(hash));
    if (!known)
        g_hash_table_insert(index->definitions, GSIZE_TO_POINTER(hash),
                            copy_of(&(struct definition){.die = *die}, sizeof *known));
    else if (!is_library && !known->is_ambiguous)
        known->is_ambiguous = dwarf_bytesize(&known->die) != dwarf_bytesize(die) ||
                              g_strcmp0(first_member_name(&known->die), first_member_name(die));
}

/* The standard library's classes are most of a C++ unit, and those nested in them are never looked
 * for. */
static void add_definitions(struct die_index *index, Dwarf_Die *scope, uint64_t prefix,
                            bool is_library, int depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        const char *name =
            tag == DW_TAG_namespace || tag_is_record(tag) ? scope_name(&child) : NULL;
        if (!name)
            continue;
        uint64_t hash = hash_more(prefix, name);
        if (dwarf_hasattr(&child, DW_AT_specification)) {
            g_autofree char *whole = die_index_name(index, child);
            hash = hash_more(EMPTY_HASH, whole ?: name);
        }
        if (tag != DW_TAG_namespace && dwarf_hasattr(&child, DW_AT_byte_size))
            add_definition(index, hash, &child, is_library);
        if (depth < DEEPEST_SCOPE && (tag == DW_TAG_namespace || !is_library))
            add_definitions(index, &child, hash_more(hash, "::"),
                            is_library || (!depth && g_str_equal(name, "std")), depth + 1);
    }
}

static void add_file_definitions(struct die_index *index, Dwarf *dwarf)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_definitions(index, &die, EMPTY_HASH, false, 0);
}

bool die_index_definition(struct die_index *index, const char *name, Dwarf_Die *definition)
{
    if (!index->definitions) {
        index->definitions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        add_file_definitions(index, index->dwarf);
        add_file_definitions(index, index->shared);
    }
    const struct definition *found =
        g_hash_table_lookup(index->definitions, GSIZE_TO_POINTER(hash_more(EMPTY_HASH, name)));
    if (!found || found->is_ambiguous)
        return false;
    *definition = found->die;
    return true;
}

bool die_index_function(struct die_index *index, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; !index->has_units && dwarf_get_units(index->dwarf, unit, &unit,
                                                                     NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            die_add_ranges(&die, NULL, index->code_start, &index->units, dwarf_dieoffset(&die));
    index->has_units = true;
    const struct range *range = range_table_find(&index->units, address);
    if (!range || !dwarf_offdie(index->dwarf, range->value, &die))
        return false;
    struct scope_tree *tree = g_hash_table_lookup(index->functions, GSIZE_TO_POINTER(range->value));
    if (!tree) {
        tree = g_new(struct scope_tree, 1);
        scope_tree_init(tree, die, NULL, index->no_symbols, index->code_start);
        g_hash_table_insert(index->functions, GSIZE_TO_POINTER(range->value), tree);
    }
    struct scope *path[MAX_DIE_DEPTH];
    if (!scope_tree_find(tree, address, path))
        return false;
    *function = path[0]->die;
    return true;
}
