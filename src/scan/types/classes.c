#include "scan/types/classes.h"

#include "scan/types/vtables.h"
#include "symbols/demangle.h"
#include "symbols/types/short_name.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), WIDEST_SLACK = 16 };

static bool have_one_template(const char *a, const char *b)
{
    size_t length = strcspn(a, "<");
    return a[length] && strncmp(a, b, length + 1) == 0;
}

/* Compilers and the demangler spell template arguments in many ways, so the linker's name decides.
 * The members of a local class may have none. */
static bool may_be_member(Dwarf_Die *function, const char *class_name)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (!symbol)
        return true;
    g_autoptr(GString) name = g_string_new(NULL);
    symbol_demangle(symbol, name);
    return g_str_has_prefix(name->str, class_name) && name->str[strlen(class_name)] == ':';
}

/* By its virtual functions, which takes only their units to be read. Some are inherited, and some
 * shared with another class that has the same code. */
static struct type *class_of_functions(struct spread *spread, const struct vtable *vtable,
                                       const char *name)
{
    struct type *found = NULL;
    bool is_disputed = false;
    for (size_t i = 0; i < VTABLE_FUNCTIONS && vtable->functions[i]; i++) {
        Dwarf_Die function;
        struct type *type = typed_modules_class(&spread->modules, vtable->functions[i], &function);
        const char *own = type ? type_name(type) : NULL;
        if (!own)
            continue;
        if (g_str_equal(own, name))
            return type;
        /* DWARF does not say with which parameters the function around a local class is declared.
         */
        const char *local = g_strrstr(name, ")::"), *last = g_strrstr(own, "::");
        if ((have_one_template(own, name) || (local && last && g_str_equal(local + 1, last))) &&
            may_be_member(&function, vtable->name)) {
            is_disputed |= found && found != type;
            found = type;
        }
    }
    return is_disputed ? NULL : found;
}

static struct type *find_type(struct spread *spread, const struct vtable *vtable, const char *name)
{
    struct die_index *index =
        typed_module_index(typed_modules_at(&spread->modules, vtable->address));
    return index && name ? type_table_find(spread->modules.table, index, name) : NULL;
}

/* Such a block reads as the object in it. */
static void unwrap(struct spread *spread, const struct vtable *vtable, struct type *wrapper,
                   struct shape *shape)
{
    g_autofree char *whole = short_name_argument(vtable->name);
    g_autofree char *name = short_name_of(whole ?: "");
    struct type *inner =
        wrapper ? type_define(type_argument(wrapper, 0)) : find_type(spread, vtable, whole);
    shape->name =
        (inner ? spread_name(spread, inner) : 0) ?: block_types_intern(spread->types, name);
    shape->element = NULL;
    if (!inner)
        return;
    uint64_t alignment = MAX(type_alignment(inner), WORD);
    uint64_t offset = round_up_to(library_wrapper_header(vtable->name), alignment);
    /* Otherwise an allocator lies between. */
    if (round_up_to(offset + inner->size, alignment) ==
        (wrapper ? wrapper->size : vtable->least_size)) {
        shape->element = inner;
        shape->offset = offset;
    }
}

static uint32_t intern(struct spread *spread, struct shape shape)
{
    shape.form = shape.element ? FORM_OBJECT : FORM_OPAQUE;
    return verdicts_intern(&spread->verdicts, shape);
}

/* A control block reads as its shared_ptr. */
static uint32_t name_control_block(struct spread *spread, const char *name)
{
    g_autofree char *argument = short_name_argument(name);
    size_t length = argument ? strlen(argument) : 0;
    if (length && argument[length - 1] == '*' && !library_wrapper_header(name))
        argument[length - 1] = '\0';
    g_autofree char *owner = g_strdup_printf("std::shared_ptr<%s>", argument ?: "");
    return block_types_intern(spread->types, owner);
}

static void describe(struct spread *spread, struct vtable *vtable)
{
    vtable->is_described = true;
    vtable_name(vtable, spread->modules.globals);
    if (!vtable->name)
        return;
    g_autofree char *name = short_name_of(vtable->name);
    struct type *type =
        class_of_functions(spread, vtable, name) ?: find_type(spread, vtable, vtable->name);
    vtable->size = type ? type->size : 0;
    struct shape shape = {.strength = STRENGTH_VTABLE, .element = type};
    /* Where both are known, a pointer to it and its vtable must give it one name. */
    shape.name = (type ? spread_name(spread, type) : 0) ?: block_types_intern(spread->types, name);
    vtable->count_base = g_str_has_prefix(name, "std::_Sp_counted_")    ? 1
                         : g_str_has_prefix(name, "std::__shared_ptr_") ? 2
                                                                        : 0;
    if (vtable->count_base) {
        shape.name = name_control_block(spread, name);
        vtable->spent_shape =
            intern(spread, (struct shape){.strength = STRENGTH_VTABLE, shape.name});
    }
    if (library_wrapper_header(vtable->name))
        unwrap(spread, vtable, type, &shape);
    else if (type)
        vtable->prefix_shape =
            intern(spread, (struct shape){.strength = STRENGTH_PREFIX, .element = type});
    vtable->shape = intern(spread, shape);
}

/* Whether only weak pointers keep it, so that its object is gone. */
static bool is_spent(const struct spread *spread, const struct vtable *vtable, uint32_t block)
{
    struct sketch_cursor cursor = spread_cursor(spread, block);
    struct sketch_word word;
    if (!vtable->count_base || !sketch_next(&cursor, &word) || !sketch_next(&cursor, &word))
        return false;
    /* libc++ counts from -1, of which a sketch keeps one byte. */
    return vtable->count_base == 1 ? word.known >= sizeof(uint32_t) && !(uint32_t)word.value
                                   : word.known == 1 && word.vacancies == UINT8_MAX;
}

static uint32_t shape_of(const struct spread *spread, const struct vtable *vtable, uint32_t block)
{
    uint64_t size = spread->blocks->sizes[block];
    /* A larger block is an array, or a struct that only starts with the object. */
    bool fits = vtable->size
                    ? spread_fit(spread, block, vtable->size) != FIT_NONE
                    : size - vtable->least_size <= (spread->has_usable_sizes ? WIDEST_SLACK : 0);
    if (!fits)
        return size > vtable->size ? vtable->prefix_shape : 0;
    return is_spent(spread, vtable, block) ? vtable->spent_shape : vtable->shape;
}

void classes_presume(struct spread *spread, GHashTable *vtables)
{
    struct vtable *vtable = NULL;
    bool has_any = g_hash_table_size(vtables) > 0;
    for (uint32_t block = 0; has_any && block < spread->blocks->count; block++) {
        uint64_t address = vtable_word_of(spread->sketch, spread->blocks, block);
        if (!address)
            continue;
        if (!vtable || vtable->address != address)
            vtable = g_hash_table_lookup(vtables, GSIZE_TO_POINTER(address));
        if (vtable && !vtable->is_described)
            describe(spread, vtable);
        if (vtable && vtable->shape)
            verdicts_presume(&spread->verdicts, block, shape_of(spread, vtable, block));
    }
}
