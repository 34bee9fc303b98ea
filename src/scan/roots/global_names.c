#include "scan/roots/global_names.h"

#include "process/core/frozen.h"

#include <sys/stat.h>

struct global_names *global_names_create(const struct symbolizer_options *options)
{
    struct global_names *names = g_new(struct global_names, 1);
    *names = (struct global_names){
        options, .by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                  (GDestroyNotify)variables_destroy)};
    built_in_cache_init(&names->built_ins, options);
    return names;
}

void global_names_destroy(struct global_names *names)
{
    if (!names)
        return;
    g_hash_table_unref(names->by_file);
    built_in_cache_deinit(&names->built_ins);
    g_free(names);
}

static bool is_file_of(const struct smaps_area *area, const char *path, struct stat *file)
{
    return stat(path, file) == 0 && file->st_ino == area->inode;
}

static const char *known_file(const GArray *modules, const struct smaps_area *area)
{
    for (guint i = 0; modules && i < modules->len; i++)
        if (g_array_index(modules, struct frozen_module, i).span.start == area->start)
            return g_array_index(modules, struct frozen_module, i).file ?: "";
    return NULL;
}

struct variables *global_names_of(struct global_names *names, const GArray *known_modules,
                                  const struct smaps_area *area, bool is_offline)
{
    const char *known = known_file(known_modules, area);
    /* In another mount namespace, the path may lead to another file. */
    struct stat file = {0};
    const char *root = names->options->sysroot;
    g_autofree char *rooted = g_strconcat(root ? root : "", area->name, NULL);
    const char *path = known                                 ? known
                       : is_file_of(area, area->name, &file) ? area->name
                       : is_file_of(area, rooted, &file)     ? rooted
                                                             : "";
    g_autofree char *key =
        g_strdup_printf("+%jd.%ld %s", (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec, path);
    struct variables *variables = g_hash_table_lookup(names->by_file, key);
    if (!variables && is_offline) {
        key[0] = '-'; /* It must not stand in for one that a server may add to. */
        variables = g_hash_table_lookup(names->by_file, key);
    }
    if (!variables) {
        struct symbolizer_options options = *names->options;
        options.is_offline |= is_offline;
        variables = variables_create(path, &options);
        g_hash_table_insert(names->by_file, g_steal_pointer(&key), variables);
    }
    return variables;
}
