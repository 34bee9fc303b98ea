#include "report/text/hints.h"

#include "base/text.h"

enum { MOST_NAMED_MODULES = 3 };

struct hint {
    enum module_symbols symbols;
    bool generated;
    const char *lack, *remedy;
};

static const struct hint hints[] = {
    {SYMBOLS_MISSING, false, "Not found", "Report with --sysroot DIR or --debug-dir DIR."},
    {SYMBOLS_MISMATCHED, false, "Changed since it was recorded",
     "Report with --sysroot DIR or --debug-dir DIR of the recorded build."},
    {SYMBOLS_STRIPPED, false, "Stripped",
     "For names and lines, install debug symbols or set DEBUGINFOD_URLS, and report again."},
    {SYMBOLS_FUNCTIONS, false, "No line numbers", "Build with -g, or install debug symbols."},
    {SYMBOLS_LINES, false, "No line numbers in part",
     "Build all of it with -g, or in Cargo with debug = 1."},
    {SYMBOLS_MISSING, true, "No names for generated code",
     "Have the runtime write this map (node --perf-basic-prof, or Java's DumpPerfMapAtExit)."},
};

/* Returns NULL if the hint concerns no module that was shown. */
static char *name_modules(const struct layout *layout, const struct hint *hint)
{
    g_autoptr(GString) names = g_string_new(NULL);
    uint32_t count = 0;
    for (struct module_id id = {1}; id.index < layout->profile->modules->len; id.index++) {
        const struct module *module = profile_module(layout->profile, id);
        if (!layout->wants_symbols[id.index] || module->symbols != hint->symbols ||
            module->generated != hint->generated || !module->path)
            continue;
        if (++count <= MOST_NAMED_MODULES)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "",
                                   text_basename(module->path));
    }
    if (count > MOST_NAMED_MODULES)
        g_string_append_printf(names, " and %u more", count - MOST_NAMED_MODULES);
    return count ? g_strdup(names->str) : NULL;
}

static const char *remedy_of(const struct layout *layout, const struct hint *hint)
{
    if (layout->profile->log && hint->symbols <= SYMBOLS_MISMATCHED)
        return "For lines, name the build that was logged with --exe FILE, or its process with "
               "--pid PID.";
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (hint->symbols == SYMBOLS_STRIPPED && servers && *servers)
        return "For names and lines, install debug symbols and report again; DEBUGINFOD_URLS "
               "brought none.";
    return hint->remedy;
}

bool hints_print(struct layout *layout)
{
    bool printed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++) {
        g_autofree char *names = name_modules(layout, &hints[i]);
        if (!names)
            continue;
        if (!printed)
            screen_end_line(&layout->screen);
        printed = true;
        screen_indent(&layout->screen, LAYOUT_MARGIN);
        screen_prose(&layout->screen, STYLE_WARNING, "%s: %s.", hints[i].lack, names);
        screen_prose(&layout->screen, STYLE_PLAIN, "%s", remedy_of(layout, &hints[i]));
        screen_end_line(&layout->screen);
    }
    return printed;
}
