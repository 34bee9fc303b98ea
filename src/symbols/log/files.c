#include "symbols/log/files.h"

#include "base/cleanup.h"
#include "base/file_tests.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/smaps.h"
#include "profile/log_facts.h"
#include "symbols/file_search.h"

#include <string.h>

static void candidate_clear(void *candidate)
{
    g_free(((struct log_candidate *)candidate)->path);
}

static GArray *list_create(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct log_candidate));
    g_array_set_clear_func(list, candidate_clear);
    return list;
}

/* Takes over the path, and accepts NULL for it. */
static void add(GArray *list, struct log_candidate candidate)
{
    if (candidate.path)
        g_array_append_val(list, candidate);
}

/* Through /proc, a program that was replaced or lives in a container can still be read. */
static void add_mapped(GArray *list, uint32_t pid, const char *path, uint64_t start)
{
    g_autofree char *program = proc_link(pid, "exe");
    bool is_program = g_strcmp0(program, path) == 0;
    g_autofree char *theirs = is_program ? proc_path(pid, "exe") : proc_rooted(pid, path);
    add(list, (struct log_candidate){g_strdup(is_same_file(path, theirs) ? path : theirs), start,
                                     is_program, false});
}

static bool add_live(GArray *list, uint32_t pid)
{
    CLEANUP(smaps_deinit) struct smaps map;
    smaps_init(&map, pid);
    guint before = list->len;
    for (uint32_t i = 0; i < map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&map, i);
        if (area->name[0] == '/' && !area->shared && !area->offset)
            add_mapped(list, pid, area->name, area->start);
    }
    return list->len > before;
}

GArray *log_files_offered(const struct symbolizer_options *options, bool *live)
{
    GArray *list = list_create();
    for (char **path = options->executables; path && *path; path++)
        add(list, (struct log_candidate){.path = g_strdup(*path),
                                         .is_program = !logged_module_is_library(*path)});
    *live = options->live_pid && add_live(list, options->live_pid);
    return list;
}

/* glibc names the program as it was typed: relative to some folder, or found through PATH. */
static void add_guesses(GArray *list, const char *module, const char *log_path)
{
    add(list, (struct log_candidate){.path = g_strdup(module)});
    g_autofree char *folder = log_path ? g_path_get_dirname(log_path) : NULL;
    g_autofree char *name = g_path_get_basename(module);
    if (folder && !g_path_is_absolute(module))
        add(list, (struct log_candidate){.path = g_build_filename(folder, module, NULL)});
    if (folder)
        add(list, (struct log_candidate){.path = g_build_filename(folder, name, NULL)});
    if (!strchr(module, '/'))
        add(list, (struct log_candidate){.path = g_find_program_in_path(module)});
}

GArray *log_files_guessed(const char *module, const char *log_path,
                          const struct symbolizer_options *options)
{
    GArray *list = list_create();
    g_autoptr(GPtrArray) copies = file_search_copies(module, options);
    for (guint i = 0; i < copies->len; i++)
        add(list, (struct log_candidate){.path = g_strdup(copies->pdata[i])});
    add_guesses(list, module, log_path);
    /* `heapledger events` writes spaces so, for the sake of glibc's script. */
    if (strstr(module, "\\040")) {
        g_auto(GStrv) words = g_strsplit(module, "\\040", -1);
        g_autofree char *spaced = g_strjoinv(" ", words);
        add_guesses(list, spaced, log_path);
    }
    return list;
}
