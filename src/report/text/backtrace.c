#include "report/text/backtrace.h"

#include "base/text.h"

static void append_place(GString *text, const struct place *place, enum detail detail)
{
    text_append_safe(text, place->name);
    if (!place->file)
        return;
    g_string_append_c(text, ' ');
    text_append_safe(text, detail_is_short(detail) ? text_basename(place->file) : place->file);
    if (place->line)
        g_string_append_printf(text, ":%u", place->line);
}

char *backtrace_text(struct paths *paths, struct stack_id stack, size_t depth)
{
    if (!stack.index)
        return g_strdup("");
    GString *text = g_string_new(NULL);
    struct heading heading = headings_find(&paths->headings, &(struct site){.stack = stack});
    struct path_id id = paths_find(paths, &heading);
    for (size_t callers = 0; id.index && callers <= depth; callers++) {
        const struct path *path = paths_get(paths, id);
        g_string_append(text, callers ? " ← " : "");
        append_place(text, path->place, paths->detail);
        id = path->caller;
    }
    return g_string_free(text, FALSE);
}
