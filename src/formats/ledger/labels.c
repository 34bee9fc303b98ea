#include "formats/ledger/labels.h"

static const char *read_label(struct profile *profile, const struct ledger_file *file,
                              struct ledger_bytes bytes)
{
    g_autofree char *text = ledger_file_bytes(file, bytes, LEDGER_MAX_LABEL);
    return profile_intern(profile, text);
}

void ledger_read_marks(struct profile *profile, struct ledger_file *file,
                       struct ledger_entry *entry, uint64_t start_ns)
{
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct ledger_mark));
    entry->damaged |= !ledger_file_extend(file, &entry->image, LEDGER_MARKS, marks);
    for (uint32_t i = 0; i < MIN(marks->len, LEDGER_MAX_MARKS); i++) {
        const struct ledger_mark *raw = &g_array_index(marks, struct ledger_mark, i);
        struct mark mark = {entry->process, read_label(profile, file, raw->name),
                            raw->time_ns - MIN(raw->time_ns, start_ns), raw->live};
        entry->damaged |= !mark.name;
        if (mark.name)
            profile_add_mark(profile, mark);
    }
    if (marks->len >= LEDGER_MAX_MARKS)
        profile_note(profile, entry->process, false, "Only its first %d marks are kept.",
                     LEDGER_MAX_MARKS);
}

void ledger_read_pool_names(struct profile *profile, struct ledger_file *file,
                            struct ledger_entry *entry, const char *calls[LEDGER_CALL_LIMIT])
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct ledger_bytes));
    entry->damaged |= !ledger_file_extend(file, &entry->image, LEDGER_POOL_NAMES, names);
    calls[LEDGER_FIRST_POOL_CALL] = profile_intern(profile, "[other pools]");
    for (uint32_t i = 0; i < LEDGER_MAX_POOL_NAMES; i++)
        calls[LEDGER_FIRST_POOL_CALL + 1 + i] =
            i < names->len ? read_label(profile, file, g_array_index(names, struct ledger_bytes, i))
                           : NULL;
}
