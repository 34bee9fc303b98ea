/* Shows libdw debug sections that lie anywhere in memory as those of one file, without a copy. */
#ifndef SYMBOLS_UNITS_DWARF_VIEW_H
#define SYMBOLS_UNITS_DWARF_VIEW_H

#include "base/reader.h"

#include <elfutils/libdw.h>

struct dwarf_view {
    Dwarf *dwarf;
    Elf *elf;
    void *headers;
};

/* The names and the model are as for debug_headers_init(). The sections' bytes must outlive the
 * view. */
bool dwarf_view_init(struct dwarf_view *view, Elf *model, const char *const *names,
                     const struct reader *sections, size_t count);
void dwarf_view_deinit(struct dwarf_view *view);

#endif
