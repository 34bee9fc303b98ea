#include "report/text/inspection.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "report/text/holders.h"

enum { GAP = 2, NOTABLE_PART = 100, FEWEST_ROWS = 3, WIDEST_ALIGNED_NAME = 28 };

static char *fate_of(struct layout *layout, const struct ranking *ranking, size_t index)
{
    const struct account *account = &ranking->entries[index].account;
    if (account->leaked == account->live)
        return g_strdup("leaked");
    g_autofree char *holder = holder_text_root(layout, ranking, index);
    GString *fate = g_string_new(NULL);
    if (account->leaked)
        g_string_printf(fate, "%s leaked", units_size(account->leaked).text);
    if (holder && account->live - account->leaked >= account->live / NOTABLE_PART)
        g_string_append_printf(fate, "%s%s", fate->len ? ", " : "", holder);
    return g_string_free(fate, FALSE);
}

static const char *name_of(const struct entry *entry)
{
    return entry->place->name ?: "[unknown]";
}

void inspection_text_print(struct layout *layout, size_t most)
{
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(
        &ranking, &layout->paths,
        &(struct ranking_query){*layout->selection, METRIC_LIVE, .by = BY_LINE, .top = most});
    size_t shown = 0, name_width = 0, count_width = 0;
    for (; shown < ranking.count; shown++) {
        const struct entry *entry = &ranking.entries[shown];
        if (shown >= FEWEST_ROWS && entry->value < ranking.total / NOTABLE_PART &&
            !layout->options->top)
            break;
        if (text_width(name_of(entry)) <= WIDEST_ALIGNED_NAME)
            name_width = MAX(name_width, text_width(name_of(entry)));
        count_width =
            MAX(count_width, text_width(units_count_of(entry->account.live_blocks, "block").text));
    }
    struct screen *screen = &layout->screen;
    size_t name_end = layout_row_indent(layout, METRIC_LIVE) + name_width;
    uint64_t rest = ranking.total;
    if (shown)
        screen_end_line(screen);
    for (size_t i = 0; i < shown; i++) {
        const struct entry *entry = &ranking.entries[i];
        struct figure count = units_count_of(entry->account.live_blocks, "block");
        g_autofree char *fate = fate_of(layout, &ranking, i);
        layout_start_row(layout, METRIC_LIVE, entry->value, ranking.total);
        screen_field(screen, 0, STYLE_NAME, name_of(entry));
        if (screen->column <= name_end)
            screen_put_right(screen, STYLE_FAINT, count.text, name_end + GAP + count_width);
        else
            screen_field(screen, GAP, STYLE_FAINT, count.text);
        if (*fate)
            screen_field(screen, GAP, entry->account.leaked ? STYLE_WARNING : STYLE_PLAIN, fate);
        screen_end_line(screen);
        rest -= entry->value;
    }
    if (shown == ranking.group_count)
        return;
    size_t others = ranking.group_count - shown;
    layout_start_row(layout, METRIC_LIVE, rest, ranking.total);
    screen_prose(screen, STYLE_FAINT, "in %s other %s", units_count(others).text,
                 others == 1 ? "type or size" : "types and sizes");
    screen_end_line(screen);
}
