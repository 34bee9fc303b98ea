#include "report/html/types.h"

#include "analysis/stacks/names.h"
#include "profile/leaks.h"
#include "report/json/types.h"
#include "report/json/values.h"

json_t *html_type(const char *type)
{
    if (!type)
        return json_null();
    g_autoptr(GString) name = g_string_new(NULL);
    name_shorten_type(name, type);
    return json_text(name->str);
}

json_t *html_types(const struct selection *selection, struct html_stacks *finished)
{
    if (selection->space != SPACE_HEAP || leaks_total(selection).coverage == COVERAGE_NONE)
        return json_null();
    json_t *list = json_array();
    g_autoptr(GArray) totals = types_total(selection, SCANNED_LIVE);
    for (guint i = 0; i < totals->len; i++) {
        const struct type_total *total = &g_array_index(totals, struct type_total, i);
        json_t *value = json_type_total(total);
        json_object_set_new(value, "label", html_type(total->type ?: NO_TYPE_LABEL));
        json_object_set_new(value, "site",
                            json_count(finished ? html_stacks_site(finished, total->heaviest) : 0));
        json_array_append_new(list, value);
    }
    return list;
}

json_t *html_site_types(const struct selection *selection, struct html_stacks *finished,
                        const uint32_t *rows)
{
    const struct profile *profile = selection->profile;
    json_t *types = json_object();
    if (profile->typed_blocks->len == 1)
        return types;
    g_autofree uint32_t *places = g_new0(uint32_t, profile->sites->len);
    g_autofree uint64_t *bytes = g_new0(uint64_t, profile->sites->len);
    uint32_t count = 0;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (!rows[id.index] || !site->account.live ||
            profile_process(profile, site->process)->inspected)
            continue;
        places[id.index] = html_stacks_site(finished, id);
        bytes[id.index] = site->account.live;
        count = MAX(count, places[id.index]);
    }
    g_autofree struct type_share *shares =
        types_of_groups(profile, SCANNED_LIVE, places, bytes, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!shares[i].type)
            continue;
        g_autofree char *place = g_strdup_printf("%u", i + 1);
        json_object_set_new(
            types, place,
            json_pack("{so sb}", "type", html_type(shares[i].type), "whole", shares[i].is_whole));
    }
    return types;
}
