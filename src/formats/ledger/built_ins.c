#include "formats/ledger/built_ins.h"

#include "base/text.h"

#include <limits.h>

enum { MOST_BUILT_INS = 256 };

void ledger_read_built_ins(struct profile *profile, struct ledger_file *file,
                           struct ledger_entry *entry)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ledger_built_in));
    entry->damaged |= !ledger_file_extend(file, &entry->image, LEDGER_BUILT_INS, rows);
    uint32_t notes = 0;
    for (uint32_t i = 0; i < rows->len && notes < MOST_BUILT_INS; i++) {
        const struct ledger_built_in *row = &g_array_index(rows, struct ledger_built_in, i);
        if (!row->refusal.size)
            continue;
        g_autofree char *module = ledger_file_bytes(file, row->module, PATH_MAX);
        g_autofree char *name = ledger_file_bytes(file, row->name, LEDGER_MAX_LABEL);
        g_autofree char *refusal = ledger_file_bytes(file, row->refusal, LEDGER_MAX_LABEL);
        notes++;
        if (module && name && refusal)
            profile_note(profile, entry->process, true,
                         "The blocks of %s in %s are not seen: %s. It was left as it is. Link it "
                         "as a shared library; --max-resident holds either way.",
                         name, text_basename(module), refusal);
        else
            entry->damaged = true;
    }
}
