/* The types of a process's modules, each read from DWARF when it is first asked for.
 *
 * Typedefs and qualifiers are left out, and a class that many units define is one type. What is
 * void, damaged or unknown is an opaque type, so a type is NULL only where that is said. All of it
 * lasts as long as the table.
 */
#ifndef SYMBOLS_TYPES_TYPE_TABLE_H
#define SYMBOLS_TYPES_TYPE_TABLE_H

#include "symbols/types/die_index.h"

/* Types within types are followed no further. */
enum { DEEPEST_TYPE = 64 };

#define LIBSTDCXX_STRING "std::__cxx11::basic_string<"
#define LIBCXX_STRING "std::__1::basic_string<"

enum type_kind { TYPE_OPAQUE, TYPE_NUMBER, TYPE_POINTER, TYPE_ARRAY, TYPE_STRUCT, TYPE_UNION };

struct member {
    const char *name; /* NULL for a base class, and for one that has none. */
    uint64_t offset;
    struct type *type;
    bool is_base;
    bool has_tag; /* Of an alternative. One without is meant by any tag that the others lack. */
    uint64_t tag;
};

struct members {
    struct member *at;
    size_t count;
    /* If the size is not zero they are alternatives, and this number says which is alive. */
    uint64_t tag_offset, tag_size;
};

struct type {
    enum type_kind kind;
    bool is_declaration, is_integer, is_closure;
    uint64_t size;          /* Zero for a declaration. */
    const char *whole_name; /* As the compiler has it, or NULL. */
    struct type_table *table;
    struct die_index *index;
    Dwarf_Die die;

    /* What the functions below, library.h and slots.h have worked out. */
    const char *name;
    struct type *target, *definition;
    struct members *members;
    uint64_t alignment;
    const struct library_type *library;
    struct slot **near_slots;
    GHashTable *far_slots;
};

/* Gives the index of each module in turn, or NULL for one that has none. False ends the list. */
typedef bool module_lister(void *context, size_t number, struct die_index **index);

struct type_table *type_table_create(module_lister *list, void *context);
void type_table_destroy(struct type_table *table);

/* Zeroed memory, and a text that is equal to another only if it is the same. */
void *type_table_allocate(struct type_table *table, size_t size);
const char *type_table_intern(struct type_table *table, const char *text);

/* The type that an entry describes, and the one that its DW_AT_type does. */
struct type *type_table_read(struct type_table *table, struct die_index *index, Dwarf_Die die);
struct type *type_table_type_of(struct type_table *table, struct die_index *index, Dwarf_Die die);

/* The class of that whole name, or NULL. `first` is searched before the other modules. */
struct type *type_table_find(struct type_table *table, struct die_index *first, const char *name);

/* A declaration's definition, if any module has one; or else the type itself. */
struct type *type_define(struct type *type);

/* As a programmer writes it, or NULL. */
const char *type_name(struct type *type);

/* What a pointer points to, or an array's element. */
struct type *type_target(struct type *type);

/* Without bit fields and virtual bases. */
struct members *type_members(struct type *type);

/* Counts only the template's arguments that are types; -1 is the last. */
struct type *type_argument(struct type *type, int number);

uint64_t type_alignment(struct type *type);

static inline bool types_are_alike(const struct type *a, const struct type *b)
{
    return a == b || (a->whole_name && a->whole_name == b->whole_name && a->size == b->size);
}

static inline uint64_t round_up_to(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

#endif
