#include "report/json/types.h"

#include "report/json/entries.h"
#include "report/json/places.h"
#include "report/json/values.h"

json_t *json_type_total(const struct type_total *total)
{
    struct amount live = total->parts[SCANNED_LIVE], leaked = total->parts[SCANNED_LEAKED];
    return json_pack("{so so so so so}", "type", json_text(total->type), "live",
                     json_count(live.bytes), "live_blocks", json_count(live.blocks), "leaked",
                     json_count(leaked.bytes), "leaked_blocks", json_count(leaked.blocks));
}

static json_t *site_value(struct paths *paths, struct site_id id)
{
    if (!id.index)
        return json_null();
    const struct site *site = profile_site(paths->profile, id);
    return json_place(paths->profile, headings_find(&paths->headings, site).place);
}

void json_types_write(struct json_stream *stream, const struct report_options *options,
                      struct paths *paths)
{
    enum scanned_part part = scanned_part_of(options->metric);
    g_autoptr(GArray) totals = types_total(&options->selection, part);
    size_t count = MIN(totals->len, options->top ?: JSON_DEFAULT_ENTRIES);
    json_stream_members(stream, json_pack("{ss ss}", "metric", metric_names[options->metric], "by",
                                          grouping_names[BY_TYPE]));
    uint64_t rest = 0;
    json_stream_start_list(stream, "entries");
    for (guint i = 0; i < totals->len; i++) {
        const struct type_total *total = &g_array_index(totals, struct type_total, i);
        if (i >= count) {
            rest += total->parts[part].bytes;
            continue;
        }
        json_t *entry = json_type_total(total);
        json_object_set_new(entry, "value", json_count(total->parts[part].bytes));
        json_object_set_new(entry, "site", site_value(paths, total->heaviest));
        json_stream_start_element(stream);
        json_stream_value(stream, entry, 0);
    }
    json_stream_end_list(stream);
    json_stream_members(stream,
                        json_pack("{s{so so}}", "omitted", "entries",
                                  json_count(totals->len - count), "value", json_count(rest)));
}
