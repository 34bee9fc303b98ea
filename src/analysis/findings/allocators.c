/* Says which allocators were recorded, unless libc's was the only one. */
#include "profile/allocators.h"
#include "analysis/findings/findings.h"
#include "base/text.h"

enum { MOST_NAMED = 4 };

void find_allocators(struct findings *findings)
{
    const struct profile *profile = findings->selection->profile;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        if (!selection_has_process(findings->selection, id))
            continue;
        g_autoptr(GArray) list = process_allocators(profile_process(profile, id));
        for (guint i = 0; i < list->len; i++) {
            const struct allocator *allocator = &g_array_index(list, struct allocator, i);
            g_autofree char *label =
                allocator->is_built_in
                    ? g_strconcat(allocator->name, " in ", text_basename(allocator->module), NULL)
                    : g_strdup(allocator->name);
            if (g_hash_table_add(seen, g_strdup(label)) && g_hash_table_size(seen) <= MOST_NAMED)
                g_string_append_printf(text, "%s%s", text->len ? ", " : "", label);
        }
    }
    guint count = g_hash_table_size(seen);
    if (count > MOST_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMED);
    if (count)
        findings_add(findings, (struct finding){FINDING_ALLOCATORS, .value = count},
                     "allocator%s: %s", count > 1 ? "s" : "", text->str);
}
