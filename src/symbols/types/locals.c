#include "symbols/types/locals.h"

#include "symbols/scope_tree.h"

static uint64_t line_at(Dwarf_Die *die, uint64_t address)
{
    Dwarf_Die unit;
    int line = 0;
    if (dwarf_diecu(die, &unit, NULL, NULL))
        dwarf_lineno(dwarf_getsrc_die(&unit, address), &line);
    return (uint64_t)line;
}

/* One that has no list of places holds leftovers until it is declared. */
static bool may_be_unborn(Dwarf_Die *die)
{
    Dwarf_Attribute location;
    return dwarf_tag(die) == DW_TAG_variable && (!dwarf_attr(die, DW_AT_location, &location) ||
                                                 dwarf_whatform(&location) == DW_FORM_exprloc);
}

/* Of those from `first` on, which are of one function that has come to `line`. */
static void drop_unborn(GArray *locals, guint first, uint64_t line)
{
    guint kept = first;
    for (guint i = first; i < locals->len; i++) {
        Dwarf_Die die = g_array_index(locals, Dwarf_Die, i);
        uint64_t declared = 0;
        if (!may_be_unborn(&die) ||
            (die_number(&die, DW_AT_decl_line, &declared) && declared < line))
            g_array_index(locals, Dwarf_Die, kept++) = die;
    }
    g_array_set_size(locals, kept);
}

GArray *locals_list(Dwarf_Die function, uint64_t address)
{
    GArray *locals = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    guint first = 0;
    Dwarf_Die scope = function;
    for (int depth = 0; scope.addr && depth < MAX_DIE_DEPTH; depth++) {
        Dwarf_Die child, inner = {0};
        FOR_EACH_CHILD (child, &scope) {
            int tag = dwarf_tag(&child);
            if (tag == DW_TAG_variable ||
                (tag == DW_TAG_formal_parameter && dwarf_hasattr(&child, DW_AT_location)))
                g_array_append_val(locals, child);
            else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                     dwarf_haspc(&child, address) > 0)
                inner = child;
        }
        uint64_t line = 0;
        if (inner.addr && die_number(&inner, DW_AT_call_line, &line)) {
            drop_unborn(locals, first, line);
            first = locals->len;
        }
        scope = inner;
    }
    if (first < locals->len)
        drop_unborn(locals, first, line_at(&function, address));
    return locals;
}
