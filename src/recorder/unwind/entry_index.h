/* Makes the sorted table of FDEs for a module that was linked without one in .eh_frame_hdr.
 *
 * Only the section headers say where .eh_frame is. They are not loaded, and the file may be gone or
 * out of a sandbox's reach, so the entries are sought in the module's memory.
 */
#ifndef RECORDER_UNWIND_ENTRY_INDEX_H
#define RECORDER_UNWIND_ENTRY_INDEX_H

#include "recorder/loader/loaded.h"
#include "recorder/unwind/cfi_entry.h"

/* The rows count from the module's start, so they serve wherever it is loaded. */
struct entry_index {
    struct cfi_table_row *rows;
    size_t count, capacity;
};

/* Without memory, the index lacks some rows. */
void entry_index_init(struct entry_index *index, const struct loaded_module *module);
void entry_index_deinit(struct entry_index *index);

struct cfi_table entry_index_table(const struct entry_index *index, struct range module);

#endif
