#include "report/text/summary.h"

#include "base/cleanup.h"
#include "base/shell_words.h"
#include "report/text/annotation_lists.h"
#include "report/text/growth_list.h"
#include "report/text/headline.h"
#include "report/text/inspection.h"
#include "report/text/leaks.h"
#include "report/text/process_list.h"
#include "report/text/section.h"

#include <string.h>
#include <sys/stat.h>

enum { FEWEST_ENTRIES = 3, MOST_ENTRIES = 6, MOST_PROCESS_ROWS = 5, MOST_GROWERS = 2 };
enum { MOST_TYPES = 8 };

void summary_print_saved(const struct profile *profile, const char *path, bool hinted, FILE *out)
{
    CLEANUP(screen_deinit) struct screen screen = {0};
    screen_init(&screen, out, COLOR_AUTO);
    if (!hinted)
        screen_end_line(&screen);
    struct stat status;
    screen_indent(&screen, LAYOUT_MARGIN);
    if (stat(path, &status) == 0)
        screen_prose(&screen, STYLE_PLAIN, "Saved %s (%s).", path,
                     units_size((uint64_t)status.st_size).text);
    else
        screen_prose(&screen, STYLE_PLAIN, "Saved %s.", path);

    /* The command stays whole and on one line, for copying. */
    g_autofree char *operand = g_strconcat(path[0] == '-' ? "./" : "", path, NULL);
    g_autofree char *word = shell_word(operand);
    g_autofree char *command =
        profile_has_scan(profile) ? g_strconcat("heapledger leaks ", word, NULL)
                                  : g_strconcat("heapledger report ", word, " --format html", NULL);
    screen_make_room(&screen, 1, strlen("Next: ") + strlen(command));
    screen_put(&screen, STYLE_PLAIN, "Next: ");
    screen_put(&screen, STYLE_STRONG, command);
    screen_end_line(&screen);
}

bool summary_print(const struct profile *profile, char **wrappers, FILE *out)
{
    struct report_options options = {.selection = {.profile = profile}, .wrappers = wrappers};
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, &options, out);

    bool is_inspection = profile_is_inspection(profile);
    headline_print(&layout, is_inspection ? "" : "heapledger: ");
    layout_print_findings(&layout, FINDING_ALLOCATOR);
    layout_print_findings(&layout, FINDING_WASTE);
    if (is_inspection) {
        inspection_text_print(&layout, MOST_TYPES);
        return layout_print_hints(&layout);
    }
    growth_list_print_notable(&layout, MOST_GROWERS);
    if (layout.totals[SPACE_HEAP].process_count > 1)
        process_list_print(&layout, MOST_PROCESS_ROWS);
    leak_text_print_leaks(&layout, FEWEST_ENTRIES, MOST_ENTRIES);
    uint64_t peak = layout.totals[SPACE_HEAP].all.peak;
    if (peak > 0)
        section_print(&layout, &(struct section){SPACE_HEAP, METRIC_PEAK, BY_LINE, FEWEST_ENTRIES,
                                                 MOST_ENTRIES, .chains = 1});
    if (findings_get(&layout.findings, FINDING_MAPPINGS) &&
        layout.totals[SPACE_MAPPED].all.peak > peak)
        section_print(&layout,
                      &(struct section){SPACE_MAPPED, METRIC_PEAK, BY_LINE, 1, 2, .chains = 1});
    pool_list_print(&layout, FEWEST_ENTRIES);
    mark_list_print(&layout, MOST_ENTRIES);
    return layout_print_hints(&layout);
}

void report_summary(const struct profile *profile, const char *saved_path, FILE *out)
{
    bool hinted = summary_print(profile, NULL, out);
    if (saved_path)
        summary_print_saved(profile, saved_path, hinted, out);
}
