#include "report/json/histograms.h"

#include "report/json/values.h"

static json_t *histogram_value(const struct histogram *histogram)
{
    json_t *bars = json_array();
    for (const struct bar *bar = histogram->bars; bar < histogram->bars + histogram->count; bar++)
        json_array_append_new(bars,
                              json_pack("{so so so}", "least", json_count(bar->least), "most",
                                        json_count(bar->most), "blocks", json_count(bar->blocks)));
    return json_pack("{so so so}", "blocks", json_count(histogram->blocks), "median",
                     json_count(histogram->median), "bars", bars);
}

json_t *json_histograms(const struct histograms *histograms)
{
    json_t *value = NULL;
    for (int kind = 0; kind < HISTOGRAM_KINDS; kind++) {
        if (!histograms->of[kind].count)
            continue;
        value = value ?: json_object();
        json_object_set_new(value, histogram_names[kind], histogram_value(&histograms->of[kind]));
    }
    return value;
}
