#include "report/scope.h"

#include "base/units.h"
#include "report/headline.h"

static void add_if(GString *scope, bool applies, const char *phrase)
{
    if (applies)
        g_string_append_printf(scope, "%s%s", scope->len ? ", " : "", phrase);
}

char *scope_of_selection(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct time_window window = profile->window;
    g_autofree char *stretch = g_strdup_printf(
        "only from %s to %s", window.from_ns ? units_duration(window.from_ns).text : "the start",
        units_duration(window.to_ns).text);
    GString *scope = g_string_new(NULL);
    add_if(scope, selection->space == SPACE_MAPPED, "mappings and not the heap");
    add_if(scope, selection->space == SPACE_POOLED, "pools and not the heap");
    add_if(scope, selection->processes, "only the chosen processes");
    add_if(scope, selection->stacks, "only the stacks that match a filter");
    add_if(scope, window.to_ns, stretch);
    add_if(scope, headline_program(profile)->attached, "attached, so older blocks are unknown");
    add_if(scope, profile_was_paused(profile), "paused at times, when nothing was counted");
    return g_string_free(scope, FALSE);
}
