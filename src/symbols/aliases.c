#include "symbols/aliases.h"

#include "symbols/demangle.h"

static void mark_stack(const struct profile *profile, struct site_id site, bool *stacks,
                       bool *frames)
{
    for (struct stack_id id = profile_site(profile, site)->stack; id.index && !stacks[id.index];
         id = profile_stack(profile, id)->caller)
        stacks[id.index] = frames[profile_stack(profile, id)->frame.index] = true;
}

bool *aliases_wanted(const struct profile *profile)
{
    bool *frames = g_new0(bool, profile->frames->len);
    g_autofree bool *stacks = profile->leaks->len > 1 ? g_new0(bool, profile->stacks->len) : NULL;
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        mark_stack(profile, profile_leak(profile, i)->site, stacks, frames);
        mark_stack(profile, profile_leak(profile, i)->through, stacks, frames);
    }
    return frames;
}

void aliases_find(struct profile *profile, struct frame *frame, struct symbol_table *symbols,
                  struct debug_info *debug)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    symbol_table_list_names(symbols, frame->address - 1, found);
    if (debug)
        debug_info_list_names(debug, frame->address - 1, found);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < frame->location_count; i++) {
        const char *function = profile_location(profile, frame->first_location + i)->function;
        g_hash_table_add(known, g_strdup(function ? function : ""));
    }
    g_autoptr(GString) aliases = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint i = 0; i < found->len; i++) {
        symbol_demangle_whole(found->pdata[i], name);
        if (g_hash_table_add(known, g_strdup(name->str)))
            g_string_append_printf(aliases, "%s\n", name->str);
    }
    frame->aliases = aliases->len ? profile_intern(profile, aliases->str) : NULL;
}
