#include "report/json/waste.h"

#include "analysis/waste_moments.h"
#include "report/json/values.h"

json_t *json_page_censuses(const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection->profile->page_censuses->len; i++) {
        const struct page_census *census = profile_page_census(selection->profile, i);
        if (selection_has_process(selection, census->process) &&
            selection_has_time(selection, census->elapsed_ns))
            json_array_append_new(
                list,
                json_pack("{so ss so so so so so}", "process", json_count(census->process.index),
                          "moment", waste_moment_names[census->moment], "elapsed_ns",
                          json_count(census->elapsed_ns), "resident", json_count(census->resident),
                          "releasable",
                          census->knows_pinned ? json_count(census->releasable) : json_null(),
                          "pinned", census->knows_pinned ? json_count(census->pinned) : json_null(),
                          "untouched", json_count(census->untouched)));
    }
    return list;
}

json_t *json_waste(const struct waste *waste, bool knows_pinned)
{
    return json_pack(
        "{so* so* so* so so}", "pinned", knows_pinned ? json_count(waste->pinned) : NULL,
        "pinning_blocks", knows_pinned ? json_count(waste->pinning_blocks) : NULL, "pinning_bytes",
        knows_pinned ? json_count(waste->pinning_bytes) : NULL, "untouched",
        json_count(waste->untouched), "untouched_blocks", json_count(waste->untouched_blocks));
}
