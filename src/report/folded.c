/* Folded stacks, "root;…;leaf VALUE", for flame graphs. */
#include "base/cleanup.h"
#include "base/text.h"
#include "report/report.h"

#include <inttypes.h>

/* Consecutive paths share most of their callers, so the line is kept and only its end replaced. */
struct line {
    GString *text;
    GArray *chain;    /* The paths that it holds, from the root. */
    GArray *ends;     /* The text's length after each of them. */
    GArray *missing;  /* Scratch. */
    GPtrArray *names; /* Safe for output, by place. */
    uint32_t *depths; /* By path: its position in the chain plus one, or zero. */
};

static const char *safe_name(struct line *line, const struct place *place)
{
    if (place->index >= line->names->len)
        g_ptr_array_set_size(line->names, (gint)place->index + 1);
    if (!line->names->pdata[place->index])
        line->names->pdata[place->index] = text_safe(place->name);
    return line->names->pdata[place->index];
}

static void line_set(struct line *line, const struct paths *paths, struct path_id path)
{
    g_array_set_size(line->missing, 0);
    for (; path.index && !line->depths[path.index]; path = paths_get(paths, path)->caller)
        g_array_append_val(line->missing, path);

    uint32_t kept = line->depths[path.index];
    for (uint32_t i = kept; i < line->chain->len; i++)
        line->depths[g_array_index(line->chain, struct path_id, i).index] = 0;
    g_array_set_size(line->chain, kept);
    g_array_set_size(line->ends, kept);
    g_string_truncate(line->text, kept ? g_array_index(line->ends, gsize, kept - 1) : 0);

    for (uint32_t i = line->missing->len; i-- > 0;) {
        path = g_array_index(line->missing, struct path_id, i);
        if (line->chain->len > 0)
            g_string_append_c(line->text, ';');
        g_string_append(line->text, safe_name(line, paths_get(paths, path)->place));
        line->depths[path.index] = g_array_append_val(line->chain, path)->len;
        g_array_append_val(line->ends, line->text->len);
    }
}

static void write_lines(const struct paths *paths, const GArray *values, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(struct path_id));
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(gsize));
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(struct path_id));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint32_t *depths = g_new0(uint32_t, paths->table->len);
    struct line line = {text, chain, ends, missing, names, depths};

    for (struct path_id path = {1}; path.index < values->len && !ferror(out); path.index++) {
        uint64_t value = g_array_index(values, uint64_t, path.index);
        if (value == 0)
            continue;
        line_set(&line, paths, path);
        fwrite(text->str, 1, text->len, out);
        fprintf(out, " %" PRIu64 "\n", value);
    }
}

void report_folded(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, profile, DETAIL_NAMES, NULL);

    g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t value = metric_value(options->metric, &site->account);
        if (value == 0 || !selection_has_site(&options->selection, site))
            continue;
        struct heading heading = headings_find(&paths.headings, site);
        struct path_id path = paths_find(&paths, &heading);
        g_array_set_size(values, paths.table->len);
        g_array_index(values, uint64_t, path.index) += value;
    }
    write_lines(&paths, values, out);
}
