#include "report/json/places.h"

#include "report/json/values.h"

json_t *json_place(const struct profile *profile, const struct place *place)
{
    return json_pack("{so so so so}", "function", json_text(place->name), "file",
                     json_text(place->file), "line", json_count_or_null(place->line), "module",
                     json_text(profile_module(profile, place->module)->path));
}

json_t *json_stack(const struct paths *paths, struct path_id path, size_t depth)
{
    json_t *stack = json_array();
    for (; path.index && (!depth || json_array_size(stack) <= depth);
         path = paths_get(paths, path)->caller)
        json_array_append_new(stack, json_place(paths->profile, paths_get(paths, path)->place));
    return stack;
}
