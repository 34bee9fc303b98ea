#include "formats/ledger/built_ins.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>

enum { MOST_BUILT_INS = 256 };

static void built_in_deinit(gpointer data)
{
    struct built_in *built_in = data;
    g_free(built_in->module);
    g_free(built_in->name);
    g_free(built_in->refusal);
}

GArray *built_ins_read(struct ledger_file *file, const struct image *image, bool *damaged)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct ledger_built_in));
    *damaged |= !ledger_file_extend(file, image, LEDGER_BUILT_INS, rows);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct built_in));
    g_array_set_clear_func(list, built_in_deinit);
    for (uint32_t i = 0; i < MIN(rows->len, MOST_BUILT_INS); i++) {
        const struct ledger_built_in *row = &g_array_index(rows, struct ledger_built_in, i);
        struct built_in built_in = {ledger_file_bytes(file, row->module, PATH_MAX),
                                    ledger_file_bytes(file, row->name, LEDGER_MAX_LABEL),
                                    ledger_file_bytes(file, row->refusal, LEDGER_MAX_LABEL),
                                    row->family};
        if (built_in.module && built_in.name && built_in.refusal && row->family <= PLAN_POOL) {
            g_array_append_val(list, built_in);
        } else {
            built_in_deinit(&built_in);
            *damaged = true;
        }
    }
    return list;
}

static void add_line(GString *lines, struct built_in *built_in)
{
    g_autofree char *line = g_strconcat(g_strdelimit(built_in->name, "\t\n", ' '), "\t",
                                        g_strdelimit(built_in->module, "\n", ' '), "\n", NULL);
    if (!strstr(lines->str, line) && lines->len < MOST_BUILT_INS * LEDGER_MAX_LABEL)
        g_string_append(lines, line);
}

static const char *remedy_for(const struct built_in *refused)
{
    if (g_str_equal(refused->refusal, PLAN_REFUSAL_STRIPPED))
        return BUILT_IN_SYMBOLS_REMEDY "; --max-resident holds either way";
    return "Link it as a shared library; --max-resident holds either way";
}

static void note_refusal(struct profile *profile, struct ledger_entry *entry,
                         const struct built_in *built_in)
{
    const char *file = text_basename(built_in->module);
    bool replaces_libcs =
        !g_str_equal(built_in->refusal, PLAN_REFUSAL_STRIPPED) &&
        built_in->family == PLAN_OWN_MALLOC && entry->image.flags & LEDGER_IMAGE_OWN_MALLOC &&
        g_strcmp0(built_in->module, profile_process(profile, entry->process)->executable) == 0;
    /* It may only wrap the system's, which hidden_memory.c can tell. */
    if (replaces_libcs)
        entry->malloc_refusal = profile_intern(profile, built_in->refusal);
    else if (built_in->family == PLAN_POOL)
        profile_note(profile, entry->process, true,
                     "Pool %s lacks the calls of its functions in %s: %s. Check what --allocator "
                     "says of them. Building with -O0, or GCC's noipa attribute, keeps a function "
                     "as it was written.",
                     built_in->name, file, built_in->refusal);
    else
        profile_note(profile, entry->process, true,
                     "The blocks of %s in %s are not seen: %s. It was left as it is. %s.",
                     built_in->name, file, built_in->refusal, remedy_for(built_in));
}

void ledger_read_built_ins(struct profile *profile, struct ledger_file *file,
                           struct ledger_entry *entry)
{
    struct process *process = profile_process(profile, entry->process);
    g_autoptr(GString) lines = g_string_new(
        process->origin == ORIGIN_FORKED ? profile_process(profile, process->parent)->built_in
                                         : NULL);
    g_autoptr(GArray) list = built_ins_read(file, &entry->image, &entry->damaged);
    for (uint32_t i = 0; i < list->len; i++) {
        struct built_in *built_in = &g_array_index(list, struct built_in, i);
        if (built_in_serves_heap(built_in))
            add_line(lines, built_in);
        else if (*built_in->refusal)
            note_refusal(profile, entry, built_in);
    }
    process->built_in = lines->len ? profile_intern(profile, lines->str) : NULL;
}
