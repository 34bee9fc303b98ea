#include "report/json/log.h"

#include "analysis/stacks/logged_sites.h"
#include "profile/log_facts.h"
#include "report/json/values.h"

#include <inttypes.h>

static json_t *caller_value(const struct profile *profile, const struct logged_site *site)
{
    const struct logged_caller *caller = logged_caller(profile, site->frame);
    const struct frame *frame = profile_frame(profile, site->frame);
    const struct location *location =
        profile_location(profile, frame->location_count ? frame->first_location : 0);
    return json_pack(
        "{so so so so so so so so so so so so}", "caller", json_text(caller->text), "module",
        json_text(caller->module), "symbol", json_text(caller->symbol), "offset",
        caller->symbol ? json_integer(caller->offset) : json_null(), "address",
        site->frame.index ? json_sprintf("0x%" PRIx64, caller->address) : json_null(), "function",
        json_text(location->function), "file", json_text(location->file), "line",
        json_count_or_null(location->line), "live", json_count(site->account.live), "live_blocks",
        json_count(site->account.live_blocks), "allocations", json_count(site->account.allocations),
        "allocated", json_count(site->account.allocated));
}

json_t *json_log_value(const struct selection *selection)
{
    static const char *const dialects[] = {"empty", "mtrace", "libmtrace"};
    const struct log_facts *log = selection->profile->log;
    g_autoptr(GArray) sites = logged_sites_collect(selection);
    json_t *callers = json_array();
    for (guint i = 0; i < sites->len; i++)
        json_array_append_new(callers, caller_value(selection->profile,
                                                    &g_array_index(sites, struct logged_site, i)));
    return json_pack("{ss so so so sb so}", "format", dialects[log->dialect], "lines",
                     json_count(log->lines), "skipped_lines", json_count(log->skipped_lines),
                     "unknown_frees", json_count(log->unknown_frees), "live_process",
                     log->live_process, "callers", callers);
}
