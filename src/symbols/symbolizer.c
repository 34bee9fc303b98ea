#include "symbols/symbolizer.h"

#include "symbols/aliases.h"
#include "symbols/file_search.h"
#include "symbols/module_index.h"
#include "symbols/perf_map.h"
#include "symbols/progress.h"

#include <inttypes.h>

struct symbolizer {
    struct symbolizer_options options;
    GHashTable *indexes;  /* By build id, time and path, or else exports. It owns them. */
    GHashTable *complete; /* Those with lines, by build id: they serve any path. */
};

/* One call of symbolizer_resolve(). */
struct resolution {
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct progress progress;
    GHashTable *interned; /* By pointer, which saves hashing a long name for each of its frames. */
    const bool *wants_aliases; /* By frame id. */
};

struct symbolizer *symbolizer_create(const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
    *symbolizer = (struct symbolizer){
        .options = *options,
        .indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)module_index_destroy),
        .complete = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    g_hash_table_unref(symbolizer->complete);
    g_hash_table_unref(symbolizer->indexes);
    g_free(symbolizer);
}

static struct module_index *index_of(struct symbolizer *symbolizer, const struct module *module,
                                     uint32_t pid)
{
    const char *build_id = module->build_id;
    struct module_index *index =
        build_id ? g_hash_table_lookup(symbolizer->complete, build_id) : NULL;
    if (index)
        return index;
    bool is_anonymous = !build_id && !module->modified_ns;
    g_autofree char *key = g_strdup_printf("%s %" PRIu64 " %s\n%s", build_id ? build_id : "",
                                           module->modified_ns, module->path ? module->path : "",
                                           is_anonymous && module->exports ? module->exports : "");
    index = g_hash_table_lookup(symbolizer->indexes, key);
    if (index)
        return index;
    struct symbolizer_options options = symbolizer->options;
    options.live_pid = options.live_pid ? options.live_pid : pid;
    index = module_index_create(module, &options);
    g_hash_table_insert(symbolizer->indexes, g_steal_pointer(&key), index);
    if (build_id && module_index_level(index) == SYMBOLS_LINES)
        g_hash_table_insert(symbolizer->complete, g_strdup(build_id), index);
    return index;
}

void symbolizer_prepare(struct symbolizer *symbolizer, const struct profile *profile,
                        struct frame_id first, uint32_t pid)
{
    if (first.index == profile->frames->len)
        return;
    g_autofree struct module_index **indexes = g_new0(struct module_index *, profile->modules->len);
    for (struct frame_id id = first; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        const struct module *module = profile_module(profile, frame->module);
        /* A perf map is read at the end, since any of its lines may yet be overruled. */
        if (!frame->module.index || module->generated)
            continue;
        if (!indexes[frame->module.index])
            indexes[frame->module.index] = index_of(symbolizer, module, pid);
        module_index_find(indexes[frame->module.index], frame->address, &(uint32_t){0});
    }
}

static const char *intern(struct resolution *resolution, const char *text)
{
    const char *interned = text ? g_hash_table_lookup(resolution->interned, text) : NULL;
    if (text && !interned) {
        interned = profile_intern(resolution->profile, text);
        g_hash_table_insert(resolution->interned, (char *)text, (char *)interned);
    }
    return interned;
}

static void resolve_frame(struct resolution *resolution, struct module_index *index,
                          struct frame *frame)
{
    struct profile *profile = resolution->profile;
    uint32_t count = 0;
    const struct location *found = module_index_find(index, frame->address, &count);
    if (count == 0)
        return;
    const char *known_name = NULL;
    if (frame->location_count > 0)
        known_name =
            profile_location(profile, frame->first_location + frame->location_count - 1)->function;
    frame->first_location = profile->locations->len;
    frame->location_count = count;
    for (uint32_t i = 0; i < count; i++) {
        struct location location = {intern(resolution, found[i].function),
                                    intern(resolution, found[i].file), found[i].line,
                                    found[i].returns_no_block};
        if (!location.function && i == count - 1)
            location.function = known_name;
        profile_add_location(profile, location);
    }
}

static void resolve_file(struct resolution *resolution, struct module *module, const GArray *frames)
{
    struct module_index *index = index_of(resolution->symbolizer, module, 0);
    enum module_symbols level = module_index_level(index);
    module->other_build = profile_intern(resolution->profile, module_index_other_build(index));
    if (level <= module->symbols) {
        resolution->progress.done += frames->len;
        return;
    }
    module->symbols = level;
    for (size_t i = 0; i < frames->len; i++) {
        struct frame_id frame = g_array_index(frames, struct frame_id, i);
        resolve_frame(resolution, index, profile_frame(resolution->profile, frame));
        if (resolution->wants_aliases[frame.index])
            module_index_add_aliases(index, resolution->profile,
                                     profile_frame(resolution->profile, frame));
        resolution->progress.done += 1;
    }
}

static void resolve_generated(struct resolution *resolution, struct module *module,
                              const GArray *frames)
{
    bool is_fresh = module->symbols == SYMBOLS_UNTRIED;
    module->symbols = MAX(module->symbols, SYMBOLS_MISSING);
    resolution->progress.done += frames->len;
    if (!module->path)
        return;
    g_autoptr(GPtrArray) paths = file_search_copies(module->path, &resolution->symbolizer->options);
    /* Later, or elsewhere, the same pid and so the same path belong to another process. */
    if (is_fresh)
        g_ptr_array_add(paths, g_strdup(module->path));
    for (size_t i = 0; i < paths->len && module->symbols != SYMBOLS_FUNCTIONS; i++)
        if (perf_map_resolve(paths->pdata[i], resolution->profile, frames))
            module->symbols = SYMBOLS_FUNCTIONS;
}

static bool can_improve(const struct module *module)
{
    return module->symbols < (module->generated ? SYMBOLS_FUNCTIONS : SYMBOLS_LINES);
}

/* Fills `frames`, indexed by module, with the frames that might improve, and counts them. */
static size_t group_frames(const struct profile *profile, GArray **frames)
{
    size_t total = 0;
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        struct module_id module = profile_frame(profile, id)->module;
        if (!module.index || !can_improve(profile_module(profile, module)))
            continue;
        if (!frames[module.index])
            frames[module.index] = g_array_new(FALSE, FALSE, sizeof id);
        g_array_append_val(frames[module.index], id);
        total++;
    }
    return total;
}

void symbolizer_resolve(struct symbolizer *symbolizer, struct profile *profile)
{
    g_autofree GArray **frames = g_new0(GArray *, profile->modules->len);
    size_t total = group_frames(profile, frames);
    if (total == 0)
        return;
    g_autoptr(GHashTable) interned = g_hash_table_new(NULL, NULL);
    g_autofree bool *wants_aliases = aliases_wanted(profile);
    struct resolution resolution = {symbolizer, profile, {.total = total}, interned, wants_aliases};
    if (symbolizer->options.show_progress)
        progress_show(&resolution.progress);
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++) {
        g_autoptr(GArray) own_frames = frames[id.index];
        if (!own_frames)
            continue;
        struct module *module = profile_module(profile, id);
        resolution.progress.path = module->path;
        if (module->generated)
            resolve_generated(&resolution, module, own_frames);
        else
            resolve_file(&resolution, module, own_frames);
    }
    task_finish(&resolution.progress.task);
}
