#include "cli/load.h"

#include "analysis/suppressions.h"
#include "cli/notes.h"
#include "formats/folder/spool.h"
#include "formats/input.h"
#include "symbols/log/placement.h"

#include <string.h>

static void note_missing_folder(struct profile *profile, const char *option, const char *path)
{
    if (path && *path && !g_file_test(path, G_FILE_TEST_IS_DIR))
        profile_note(profile, (struct process_id){0}, false, "%s %s: there is no such folder.",
                     option, path);
}

/* A run with the same output leaves the old file in place until it seals its own. */
static void warn_of_folder(const char *path)
{
    g_autofree char *folder =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? spool_find_folder(path) : NULL;
    if (folder)
        notes_tell("%s may be out of date: %s holds a run that is still going, or was never saved",
                   path, folder);
}

static bool load(struct profile *profile, const char *path, bool rereads,
                 const struct symbolizer_options *symbols, struct error *error)
{
    if (!input_read(profile, path, rereads, error)) {
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            notes_tell_abandoned();
        return false;
    }
    warn_of_folder(path);
    if (profile->log && !log_place_modules(profile, symbols, error))
        return false;
    if (!profile->log && symbols->executables)
        profile_note(profile, (struct process_id){0}, false,
                     "--exe is for logs; for a recording, use --debug-dir or --sysroot.");
    note_missing_folder(profile, "--sysroot", symbols->sysroot);
    for (size_t i = 0; symbols->debug_dirs && symbols->debug_dirs[i]; i++)
        note_missing_folder(profile, "--debug-dir", symbols->debug_dirs[i]);
    struct symbolizer *symbolizer = symbolizer_create(symbols);
    symbolizer_resolve(symbolizer, profile);
    symbolizer_destroy(symbolizer);
    suppressions_apply(&(struct suppressions){0}, profile);
    return true;
}

bool load_recording(struct profile *profile, const char *path,
                    const struct symbolizer_options *symbols, struct error *error)
{
    return load(profile, path, false, symbols, error);
}

bool load_events(struct profile *profile, const char *path,
                 const struct symbolizer_options *symbols, struct error *error)
{
    return load(profile, path, true, symbols, error) &&
           (profile->events ||
            error_set(error, "%s: has totals but no events; record with heapledger run --events",
                      strcmp(path, "-") == 0 ? "standard input" : path));
}
