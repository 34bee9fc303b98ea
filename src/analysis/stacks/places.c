#include "analysis/stacks/places.h"

#include "analysis/stacks/names.h"
#include "analysis/stacks/patterns.h"
#include "analysis/stacks/static_libc.h"
#include "base/copy.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* What follows from a function's name and type. */
struct function {
    const char *shown_name;
    uint32_t index;
    enum role role;
    bool chosen_wrapper;
};

struct places {
    const struct profile *profile;
    enum detail detail;
    char *const *wrappers;
    struct steps **by_frame;
    enum role *module_roles;
    struct static_libc *static_libcs;
    struct frame_id *musl_starts; /* By module id. */
    struct owners *owners;
    GHashTable *functions; /* By the profile's pointer to the name, and a bit for the type. */
    GHashTable *all;
    GStringChunk *names;
    GString *scratch;
    uint32_t function_count;
};

static guint place_hash(gconstpointer key)
{
    const struct place *place = key;
    return (g_direct_hash(place->name) * 31 + g_direct_hash(place->file)) * 8191 + place->line +
           place->module.index * 65599;
}

static gboolean place_equal(gconstpointer left, gconstpointer right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->name == b->name && a->file == b->file && a->line == b->line &&
           a->module.index == b->module.index;
}

/* In a stripped program, _start is known only by the nameless part of musl that runs main(). */
static struct frame_id *find_musl_starts(const struct profile *profile)
{
    struct frame_id *starts = g_new0(struct frame_id, profile->modules->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        const struct stack *root = profile_stack(profile, stack->caller);
        if (!stack->caller.index || root->caller.index)
            continue;
        const struct frame *callee = profile_frame(profile, stack->frame);
        const struct frame *caller = profile_frame(profile, root->frame);
        const char *path = profile_module(profile, callee->module)->path;
        if (path && module_is_musl(path) && !callee->location_count && !caller->location_count)
            starts[caller->module.index] = root->frame;
    }
    return starts;
}

struct places *places_create(const struct profile *profile, enum detail detail,
                             char *const *wrappers)
{
    struct places *places = g_new(struct places, 1);
    *places = (struct places){
        .profile = profile,
        .detail = detail,
        .wrappers = wrappers,
        .by_frame = g_new0(struct steps *, profile->frames->len),
        .module_roles = g_new0(enum role, profile->modules->len),
        .static_libcs = detail_is_short(detail) ? static_libc_find(profile) : NULL,
        .musl_starts = detail_is_short(detail) ? find_musl_starts(profile) : NULL,
        .owners = detail_is_short(detail) ? owners_create(profile) : NULL,
        .functions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .all = g_hash_table_new_full(place_hash, place_equal, g_free, NULL),
        .names = g_string_chunk_new(1 << 14),
        .scratch = g_string_new(NULL),
    };
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++)
        if (profile_module(profile, id)->path)
            places->module_roles[id.index] = role_of_module(profile_module(profile, id)->path);
    return places;
}

void places_destroy(struct places *places)
{
    for (uint32_t i = 0; i < places->profile->frames->len; i++)
        g_free(places->by_frame[i]);
    g_free(places->by_frame);
    g_free(places->module_roles);
    g_free(places->static_libcs);
    g_free(places->musl_starts);
    owners_destroy(places->owners);
    g_hash_table_unref(places->functions);
    g_hash_table_unref(places->all);
    g_string_chunk_free(places->names);
    g_string_free(places->scratch, TRUE);
    g_free(places);
}

bool places_have_scripts(const struct places *places)
{
    return places->owners && places->detail == DETAIL_BRIEF;
}

const struct place *places_intern(struct places *places, struct place place)
{
    struct place *known = g_hash_table_lookup(places->all, &place);
    if (known)
        return known;
    known = copy_of(&place, sizeof place);
    known->index = g_hash_table_size(places->all) + 1;
    g_hash_table_add(places->all, known);
    return known;
}

const struct place *places_named(struct places *places, const char *name)
{
    return places_intern(places,
                         (struct place){.name = g_string_chunk_insert_const(places->names, name)});
}

static const char *keep_scratch(struct places *places)
{
    if (places->detail == DETAIL_NAMES)
        g_strdelimit(places->scratch->str, ";", ',');
    return g_string_chunk_insert_const(places->names, places->scratch->str);
}

static struct function function_named(struct places *places, const struct location *location)
{
    const char *name = location->function;
    gpointer key = GSIZE_TO_POINTER((uintptr_t)name << 1 | location->returns_no_block);
    struct function *function = g_hash_table_lookup(places->functions, key);
    if (function)
        return *function;
    function = g_new0(struct function, 1);
    g_hash_table_insert(places->functions, key, function);
    function->index = ++places->function_count;
    if (detail_is_short(places->detail) && profile_is_inspection(places->profile)) {
        name_shorten_type(places->scratch, name);
    } else if (detail_is_short(places->detail)) {
        name_strip(places->scratch, name);
        const char *stripped = places->scratch->str;
        function->chosen_wrapper =
            places->wrappers && patterns_name_function(places->wrappers, stripped);
        function->role = function->chosen_wrapper
                             ? ROLE_ALLOCATOR
                             : role_of_function(name, stripped, location->returns_no_block);
        if (function->role != ROLE_OWN)
            name_familiar(places->scratch);
        else if (strchr(name, '<'))
            name_shorten(places->scratch, name);
    } else {
        g_string_assign(places->scratch, name);
    }
    function->shown_name = keep_scratch(places);
    return *function;
}

static struct function function_at_address(struct places *places, const struct frame *frame)
{
    const struct module *module = profile_module(places->profile, frame->module);
    if (module->path && !module->generated)
        g_string_printf(places->scratch, "%s+0x%" PRIx64, text_basename(module->path),
                        frame->address);
    else
        g_string_printf(places->scratch, "[generated]+0x%" PRIx64, frame->address);
    bool chosen = detail_is_short(places->detail) && places->wrappers &&
                  patterns_name_function(places->wrappers, places->scratch->str);
    return (struct function){keep_scratch(places), ++places->function_count,
                             chosen ? ROLE_ALLOCATOR : ROLE_OWN, chosen};
}

/* The rules for native names do not apply: a script may have a `malloc`, or a `<module>`. */
static struct step script_step(struct places *places, const struct frame *frame,
                               const struct location *location, struct ownership ownership)
{
    struct function function = function_named(places, location);
    bool chosen = function.chosen_wrapper ||
                  (places->wrappers && patterns_name_function(places->wrappers, ownership.name));
    struct place place = {g_string_chunk_insert_const(places->names, ownership.name),
                          location->file, location->line, .module = frame->module};
    return (struct step){places_intern(places, place),
                         function.index,
                         chosen ? ROLE_ALLOCATOR : ROLE_OWN,
                         chosen,
                         ownership.owner,
                         ownership.package};
}

static struct step step_at(struct places *places, const struct frame *frame,
                           const struct location *location)
{
    struct ownership ownership =
        places->owners ? owners_find(places->owners, frame, location) : (struct ownership){0};
    if (owner_is_script(ownership.owner))
        return script_step(places, frame, location, ownership);

    bool named = location->function && *location->function;
    struct function function =
        named ? function_named(places, location) : function_at_address(places, frame);
    struct place place = {.name = function.shown_name};
    if (places->detail != DETAIL_NAMES)
        place =
            (struct place){place.name, location->file, location->line, frame->module, !named, 0};

    /* Lines would show what was inlined. */
    enum role role = function.role == ROLE_HOST && location->file ? ROLE_RUNTIME : function.role;
    if (detail_is_short(places->detail) && role == ROLE_OWN &&
        (places->module_roles[frame->module.index] == ROLE_RUNTIME ||
         static_libc_has(places->static_libcs, places->profile, frame)))
        role = role_in_runtime_module(place.name);
    if (detail_is_short(places->detail) && role == ROLE_OWN && location->file)
        role = role_of_file(location->file);
    return (struct step){places_intern(places, place), function.index,  role,
                         function.chosen_wrapper,      ownership.owner, ownership.package};
}

const struct steps *places_of_frame(struct places *places, struct frame_id id)
{
    if (places->by_frame[id.index])
        return places->by_frame[id.index];
    const struct frame *frame = profile_frame(places->profile, id);
    uint32_t count = MAX(frame->location_count, 1);
    uint32_t first = frame->location_count ? frame->first_location : 0;
    struct steps *steps = g_malloc(sizeof *steps + count * sizeof *steps->at);
    steps->count = count;
    for (uint32_t i = 0; i < count; i++)
        steps->at[i] = step_at(places, frame, profile_location(places->profile, first + i));
    if (places->musl_starts && places->musl_starts[frame->module.index].index == id.index &&
        id.index)
        steps->at[0].role = ROLE_START_UP;
    places->by_frame[id.index] = steps;
    return steps;
}
