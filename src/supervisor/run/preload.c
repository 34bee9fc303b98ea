#include "supervisor/run/preload.h"

#include "base/text.h"
#include "ledger/layout.h"
#include "process/procfs/proc_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORDER_NAME "libheapledger.so"
#define PRELOAD_SEPARATORS " :"

static bool shelter_library(struct preload *preload, const char *library, struct error *error)
{
    /* Not TMPDIR, whose name may be as awkward. Workers that drop privileges must get in too. */
    g_autofree char *folder = g_strdup("/tmp/heapledger-XXXXXX");
    if (g_mkdtemp_full(folder, 0755)) {
        preload->shelter = g_steal_pointer(&folder);
        preload->library = g_build_filename(preload->shelter, RECORDER_NAME, NULL);
        if (symlink(library, preload->library) == 0)
            return true;
    }
    error_set(error, "%s: LD_PRELOAD cannot hold this path, and a link in /tmp failed: %s", library,
              strerror(errno));
    preload_deinit(preload);
    return false;
}

char *preload_find_library(const char *name, struct error *error)
{
    g_autofree char *self = proc_link(PROC_SELF, "exe");
    g_autofree char *relative = g_build_filename("../../lib", name, NULL);
    g_autofree char *library = g_canonicalize_filename(relative, self);
    if (!self)
        error_set(error, "/proc/self/exe: cannot read; heapledger needs /proc mounted");
    else if (access(library, R_OK) != 0)
        error_set(error, "%s: cannot read the recorder: %s; install heapledger again", library,
                  strerror(errno));
    else
        return g_steal_pointer(&library);
    return NULL;
}

bool preload_init(struct preload *preload, struct error *error)
{
    *preload = (struct preload){0};
    g_autofree char *library = preload_find_library(RECORDER_NAME, error);
    if (!library)
        return false;
    /* The loader also expands $ORIGIN and its like. */
    if (strpbrk(library, PRELOAD_SEPARATORS "$"))
        return shelter_library(preload, library, error);
    preload->library = g_steal_pointer(&library);
    return true;
}

void preload_deinit(struct preload *preload)
{
    if (preload->shelter) {
        unlink(preload->library);
        rmdir(preload->shelter);
    }
    g_clear_pointer(&preload->library, g_free);
    g_clear_pointer(&preload->shelter, g_free);
}

/* An outer run's recorder is left out: two would count everything twice. */
static char *preload_list(const struct preload *preload)
{
    GString *list = g_string_append(g_string_new("LD_PRELOAD="), preload->library);
    g_auto(GStrv) entries = g_strsplit_set(getenv("LD_PRELOAD") ?: "", PRELOAD_SEPARATORS, -1);
    for (char **entry = entries; *entry; entry++)
        if (**entry && strcmp(text_basename(*entry), RECORDER_NAME) != 0)
            g_string_append_printf(list, ":%s", *entry);
    return g_string_free(list, FALSE);
}

char **preload_settings(const struct preload *preload, const char *output, bool needs_libasan,
                        bool for_leaks)
{
    char **settings = g_new0(char *, 5);
    settings[0] = g_strconcat(LEDGER_OUTPUT_VARIABLE "=", output, NULL);
    settings[1] = preload_list(preload);
    size_t count = 2;
    if (for_leaks && !getenv(LEDGER_GLIB_VARIABLE))
        settings[count++] = g_strdup(LEDGER_GLIB_SETTING);
    /* The check guards against a malloc that does not call ASan's. The recorder's does. */
    if (needs_libasan)
        settings[count] = g_strconcat("ASAN_OPTIONS=", getenv("ASAN_OPTIONS") ?: "",
                                      ":verify_asan_link_order=0", NULL);
    return settings;
}
