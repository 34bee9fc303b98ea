#include "report/text/inspection.h"

#include "base/cleanup.h"
#include "report/text/block_columns.h"
#include "report/text/holders.h"

enum { GAP = 2, NOTABLE_PART = 100, FEWEST_ROWS = 3 };

static void print_fate(struct layout *layout, const struct ranking *ranking, size_t index)
{
    const struct account *account = &ranking->entries[index].account;
    struct screen *screen = &layout->screen;
    if (account->leaked == account->live) {
        screen_field(screen, GAP, STYLE_WARNING, "leaked");
        return;
    }
    bool is_held = account->live - account->leaked >= account->live / NOTABLE_PART;
    g_autofree char *holder = is_held ? holder_text_root(layout, ranking, index) : NULL;
    g_autofree char *leaked =
        g_strconcat(units_size(account->leaked).text, " leaked", holder ? "," : "", NULL);
    if (account->leaked)
        screen_field(screen, GAP, STYLE_WARNING, leaked);
    if (holder)
        screen_phrase(screen, account->leaked ? 1 : GAP, STYLE_PLAIN, holder);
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
    struct block_columns columns = {0};
    size_t shown = 0;
    for (; shown < ranking.count; shown++) {
        const struct entry *entry = &ranking.entries[shown];
        if (shown >= FEWEST_ROWS && entry->value < ranking.total / NOTABLE_PART &&
            !layout->options->top)
            break;
        block_columns_widen(&columns, layout, name_of(entry), entry->account.live_blocks);
    }
    struct screen *screen = &layout->screen;
    uint64_t rest = ranking.total;
    if (shown)
        screen_end_line(screen);
    for (size_t i = 0; i < shown; i++) {
        const struct entry *entry = &ranking.entries[i];
        layout_start_row(layout, METRIC_LIVE, entry->value, ranking.total);
        block_columns_print(&columns, layout, STYLE_NAME, name_of(entry),
                            entry->account.live_blocks);
        print_fate(layout, &ranking, i);
        screen_end_line(screen);
        rest -= entry->value;
    }
    if (shown == ranking.group_count)
        return;
    layout_start_row(layout, METRIC_LIVE, rest, ranking.total);
    screen_prose(screen, STYLE_FAINT, "in %s",
                 layout_other_code(layout, ranking.group_count - shown, "other place").text);
    screen_end_line(screen);
}
