#include "listing.h"

#include "analysis/stacks/logged_sites.h"
#include "analysis/stacks/ranking.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "profile/log_facts.h"

#include <inttypes.h>
#include <stdio.h>

static void print_line(const char *place, uint64_t bytes)
{
    g_autofree char *safe = text_safe(place);
    printf("%s %" PRIu64 "\n", safe, bytes);
}

/* A libmtrace frame is put as glibc would have. */
static char *caller_text(const struct profile *profile, struct frame_id frame)
{
    const struct logged_caller *caller = logged_caller(profile, frame);
    if (caller->text || !frame.index)
        return g_strdup(frame.index ? caller->text : "?");
    if (!caller->symbol)
        return g_strdup_printf("[0x%" PRIx64 "]", caller->address);
    return g_strdup_printf("(%s+%" PRIx64 ")[0x%" PRIx64 "]", caller->symbol,
                           (uint64_t)caller->offset, caller->address);
}

void list_logged_callers(const struct profile *profile)
{
    g_autoptr(GArray) sites = logged_sites_collect(&(struct selection){.profile = profile});
    for (guint i = 0; i < sites->len; i++) {
        const struct logged_site *site = &g_array_index(sites, struct logged_site, i);
        g_autofree char *caller = caller_text(profile, site->frame);
        if (site->account.live_blocks > 0)
            print_line(caller, site->account.live);
    }
}

static char *place_text(const struct entry *entry)
{
    const struct place *place = entry->place;
    const char *via = entry->heading.via;
    if (!place->file)
        return via ? g_strdup_printf("%s (via %s)", place->name, via) : g_strdup(place->name);
    return g_strdup_printf("%s:%u (%s%s%s)", place->file, place->line, place->name,
                           via ? ", via " : "", via ? via : "");
}

void list_source_lines(const struct profile *profile)
{
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, profile, DETAIL_BRIEF, NULL);
    struct ranking_query query = {
        .selection.profile = profile, .metric = METRIC_LIVE, .by = BY_LINE, .top = SIZE_MAX};
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, &paths, &query);
    for (size_t i = ranking.count; i-- > 0;) {
        g_autofree char *place = place_text(&ranking.entries[i]);
        print_line(place, ranking.entries[i].value);
    }
}
