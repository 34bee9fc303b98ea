#include "scan/types/vtables.h"

#include "symbols/demangle.h"
#include "symbols/variables.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), LONGEST_NAME = 4096, MOST_CANDIDATES = 1 << 18 };

/* The two words before the address that objects hold. */
struct vtable_prefix {
    uint64_t offset_to_top, type_info;
};

static void vtable_destroy(void *data)
{
    struct vtable *vtable = data;
    if (vtable)
        g_free(vtable->name);
    g_free(vtable);
}

static uint64_t word_at(const struct address_space *space, uint64_t address)
{
    uint64_t word = 0;
    if (address_space_area(space, address)->readable)
        address_space_read(space, address, &word, sizeof word);
    return word;
}

/* Only a module's constants: reading a device has effects, and the program's data is no name. */
static bool is_constant(const struct smaps_area *area)
{
    return area->inode && area->readable && !area->shared &&
           (!g_str_has_prefix(area->name, "/dev/") || g_str_has_prefix(area->name, "/dev/shm/"));
}

static char *type_info_name(const struct address_space *space, uint64_t type_info)
{
    if (!is_constant(address_space_area(space, type_info)))
        return NULL;
    /* On AArch64, libc++ may set the top bit. */
    uint64_t address = word_at(space, type_info + WORD) << 1 >> 1;
    const struct smaps_area *area = address_space_area(space, address);
    if (!is_constant(area))
        return NULL;
    char text[LONGEST_NAME + 1] = "";
    address_space_read(space, address, text, MIN(area->end - address, LONGEST_NAME));
    /* gcc marks a type that is local to its file. */
    return g_strdup(text + (text[0] == '*'));
}

static char *demangle_class(const char *mangled)
{
    static const char prefix[] = "vtable for ";
    g_autofree char *symbol = g_strconcat("_ZTV", mangled, NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    symbol_demangle_whole(symbol, name);
    return g_str_has_prefix(name->str, prefix) ? g_strdup(name->str + strlen(prefix)) : NULL;
}

/* A type_info is itself an object with a vtable, whose class the ABI names. */
static char *name_by_rtti(const struct address_space *space, uint64_t type_info)
{
    g_autofree char *mangled = type_info_name(space, type_info);
    uint64_t own_vtable = mangled ? word_at(space, type_info) : 0;
    if (!is_constant(address_space_area(space, own_vtable)))
        return NULL;
    g_autofree char *kind = type_info_name(space, word_at(space, own_vtable - WORD));
    return kind && g_str_has_prefix(kind, "N10__cxxabiv1") ? demangle_class(mangled) : NULL;
}

static struct vtable *vtable_read(const struct address_space *space, uint64_t address)
{
    struct vtable_prefix prefix;
    if (!address_space_read(space, address - sizeof prefix, &prefix, sizeof prefix) ||
        prefix.offset_to_top)
        return NULL;
    char *name = name_by_rtti(space, prefix.type_info);
    if (!name && prefix.type_info)
        return NULL;
    struct vtable *vtable = g_new(struct vtable, 1);
    *vtable = (struct vtable){address, name, .least_size = UINT64_MAX};
    address_space_read(space, address, vtable->functions, sizeof vtable->functions);
    /* Without RTTI, two zeros are all that marks one, and they are common. */
    if (!name && !address_space_area(space, vtable->functions[0])->executable)
        g_clear_pointer(&vtable, vtable_destroy);
    return vtable;
}

uint64_t vtable_word_of(const struct sketch *sketch, const struct block_table *blocks,
                        uint32_t block)
{
    struct sketch_cursor cursor = sketch_open(sketch, block, blocks->starts[block]);
    struct sketch_word word;
    return sketch_next(&cursor, &word) && word.is_address && !word.offset && word.value % WORD == 0
               ? word.value
               : 0;
}

GHashTable *vtables_read(const struct sketch *sketch, const struct block_table *blocks,
                         const struct address_space *space)
{
    GHashTable *vtables = g_hash_table_new_full(NULL, NULL, NULL, vtable_destroy);
    struct span elsewhere = {0}; /* The latest area that can hold none. */
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint64_t address = vtable_word_of(sketch, blocks, block);
        if (!address || span_holds(elsewhere, address))
            continue;
        void *key = GSIZE_TO_POINTER(address), *found = NULL;
        if (!g_hash_table_lookup_extended(vtables, key, NULL, &found)) {
            const struct smaps_area *area = address_space_area(space, address);
            if (!is_constant(area)) {
                elsewhere = (struct span){area->start, area->end};
            } else if (g_hash_table_size(vtables) < MOST_CANDIDATES) {
                found = vtable_read(space, address);
                g_hash_table_insert(vtables, key, found);
            }
        }
        struct vtable *vtable = found;
        if (vtable)
            vtable->least_size = MIN(vtable->least_size, blocks->sizes[block]);
    }
    return vtables;
}

void vtable_name(struct vtable *vtable, const struct globals *globals)
{
    if (vtable->name)
        return;
    struct open_module module = globals_open_module(globals, vtable->address);
    struct symbol symbol = module.variables && !module.is_glibc
                               ? variables_find(module.variables, vtable->address - module.bias)
                               : (struct symbol){0};
    if (symbol.name && g_str_has_prefix(symbol.name, "_ZTV"))
        vtable->name = demangle_class(symbol.name + strlen("_ZTV"));
}
