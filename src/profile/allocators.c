#include "profile/allocators.h"

#include "base/text.h"

#include <string.h>

static void allocator_deinit(gpointer data)
{
    struct allocator *allocator = data;
    g_free(allocator->name);
    g_free(allocator->module);
}

GArray *process_allocators(const struct process *process)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct allocator));
    g_array_set_clear_func(list, allocator_deinit);
    bool lacks_malloc = process->allocator;
    g_auto(GStrv) lines = g_strsplit(process->built_in ? process->built_in : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *tab = strchr(*line, '\t');
        if (!tab)
            continue;
        struct allocator allocator = {g_strndup(*line, tab - *line), g_strdup(tab + 1), true,
                                      false};
        allocator.is_malloc = lacks_malloc && g_str_equal(allocator.name, process->allocator);
        lacks_malloc &= !allocator.is_malloc;
        g_array_insert_val(list, allocator.is_malloc ? 0 : list->len, allocator);
    }
    char *path =
        lacks_malloc && strchr(process->allocator, '/') ? g_strdup(process->allocator) : NULL;
    if (lacks_malloc)
        g_array_prepend_vals(
            list,
            &(struct allocator){g_strdup(text_basename(process->allocator)), path, false, true}, 1);
    return list;
}
