#include "report/scope.h"

#include "base/units.h"
#include "profile/totals.h"

static void add_if(GString *scope, bool applies, const char *phrase)
{
    if (applies)
        g_string_append_printf(scope, "%s%s", scope->len ? ", " : "", phrase);
}

static bool has_remains(const struct selection *selection)
{
    if (!profile_is_running(selection->profile))
        return false;
    struct totals totals[SPACE_COUNT];
    totals_init(totals, selection);
    uint64_t remains = totals_remains(&totals[selection->space], selection);
    totals_deinit(totals);
    return remains;
}

char *scope_of_selection(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct window window = selection->window;
    g_autofree char *stretch = g_strdup_printf(
        "only from %s to %s", window.from_ns ? units_duration(window.from_ns).text : "the start",
        units_duration(window.to_ns).text);
    GString *scope = g_string_new(NULL);
    add_if(scope, selection->space == SPACE_MAPPED, "mappings and not the heap");
    add_if(scope, selection->space == SPACE_POOLED, "pools and not the heap");
    add_if(scope, selection->processes, "only the chosen processes");
    add_if(scope, selection->stacks, "only the stacks that match a filter");
    add_if(scope, window.to_ns, stretch);
    add_if(scope, profile_program(profile)->attached, "attached, so older blocks are unknown");
    add_if(scope, profile_is_inspection(profile),
           "the allocator's sizes, and stale words can hide leaks");
    add_if(scope, profile_was_paused(profile), "paused at times, when nothing was counted");
    add_if(scope, has_remains(selection), "counting as live what ended processes left");
    return g_string_free(scope, FALSE);
}
