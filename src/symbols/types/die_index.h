/* Answers what libdw cannot of one file's DWARF: which scopes hold an entry, where a declared type
 * is defined, and which function holds an address. Each table is made when it is first needed. */
#ifndef SYMBOLS_TYPES_DIE_INDEX_H
#define SYMBOLS_TYPES_DIE_INDEX_H

#include "symbols/variables.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 32 };

struct die_index;

/* NULL if the file has no debug information. `variables` must outlive it. */
struct die_index *die_index_create(struct variables *variables);
void die_index_destroy(struct die_index *index);

/* Fills in the namespaces, types and functions around it, from the outermost on. */
size_t die_index_scopes(struct die_index *index, Dwarf_Die die, Dwarf_Die scopes[DEEPEST_SCOPE]);

/* With those scopes, for g_free(); or NULL if it has no name. */
char *die_index_name(struct die_index *index, Dwarf_Die die);

/* Fails if there is none, or if different types have that name. */
bool die_index_definition(struct die_index *index, const char *name, Dwarf_Die *definition);

bool die_index_function(struct die_index *index, uint64_t address, Dwarf_Die *function);

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int child##_end = dwarf_child(parent, &(child)); !child##_end;                            \
         child##_end = dwarf_siblingof(&(child), &(child)))

static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

static inline bool die_number(Dwarf_Die *die, unsigned name, uint64_t *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static inline bool tag_is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

#endif
