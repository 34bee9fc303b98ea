#include "scan/unloaded.h"

#include "base/text.h"
#include "process/procfs/proc_file.h"

#include <limits.h>
#include <sys/stat.h>

/* In doubt it is, so that no leak is hidden by mistake. The path may be a link, and the file may
 * have been replaced. */
static bool is_mapped(const struct address_space *space, const char *path, uint64_t first_start)
{
    g_autofree char *rooted = proc_rooted(space->pid, path);
    struct stat file = {0};
    bool exists = stat(rooted, &file) == 0 || stat(path, &file) == 0;
    g_autofree char *real = realpath(path, NULL);
    const struct smaps_area *first = address_space_area(space, first_start);
    if (first->start == first_start && (!exists || g_str_has_suffix(first->name, " (deleted)")))
        return true;
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        if (area->executable &&
            ((exists && area->inode == file.st_ino) ||
             g_str_has_prefix(text_basename(area->name), text_basename(real ? real : path))))
            return true;
    }
    return false;
}

const char *unloaded_list(struct ledger_file *file, const struct image *image,
                          const struct address_space *space, struct profile *profile)
{
    g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(struct ledger_module));
    ledger_file_extend(file, image, LEDGER_MODULES, modules);
    g_autoptr(GString) paths = g_string_new(NULL);
    for (guint i = 0; i < modules->len; i++) {
        const struct ledger_module *module = &g_array_index(modules, struct ledger_module, i);
        g_autofree char *path = ledger_file_bytes(file, module->path, PATH_MAX);
        if (path && !is_mapped(space, path, module->start))
            g_string_append_printf(paths, "%s\n", path);
    }
    return paths->len ? profile_intern(profile, paths->str) : NULL;
}
