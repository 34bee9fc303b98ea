#include "report/text/process_list.h"

#include "analysis/process_tree.h"
#include "analysis/stacks/patterns.h"
#include "base/text.h"
#include "report/text/headline.h"

enum { DEEPEST_INDENT = 8, SHORTEST_COMMAND = 16, LONGEST_COMMAND = 60, GAP = 2 };

static char *row_command(const struct process *process, const struct process_row *row)
{
    g_autofree char *name = process_name(process);
    if (row->count > 1)
        return g_strdup_printf("%s × %s", units_count(row->count).text, name);
    if (process->origin == ORIGIN_FORKED)
        return process->title ? g_strdup(process->title) : g_strdup_printf("%s (fork)", name);
    return g_strdup(process->command ? process->command : name);
}

static char *row_detail(const struct profile *profile, const struct process_row *row)
{
    const struct process *process = profile_process(profile, row->largest);
    GString *detail = g_string_new(NULL);
    g_string_printf(detail, "%spid %u", row->count > 1 ? "largest is " : "", process->pid);
    if (row->count > 1 && process->title)
        g_string_append_printf(detail, " (%s)", process->title);
    g_string_append_printf(detail, ", %s%s", units_count_of(row->allocations, "allocation").text,
                           row->count > 1 ? " in all" : "");
    if (row->count == 1 && row->launcher.index) {
        g_autofree char *name = process_name(profile_process(profile, row->launcher));
        g_string_append_printf(detail, ", started as %s", name);
    }
    bool ordinary = process->ending == ENDING_UNKNOWN ||
                    (process->ending == ENDING_EXITED && process->ending_code == 0);
    const struct process *casualty = profile_process(profile, row->casualty);
    if (row->count == 1 && !ordinary)
        g_string_append_printf(detail, ", %s", process_ending_text(process).text);
    else if (row->casualty.index == row->largest.index)
        g_string_append_printf(detail, "; the largest %s", process_ending_text(casualty).text);
    else if (row->casualty.index)
        g_string_append_printf(detail, "; pid %u %s", casualty->pid,
                               process_ending_text(casualty).text);
    if (row->killed > 1)
        g_string_append_printf(detail, ", and %s more by a signal",
                               units_count(row->killed - 1).text);
    return g_string_free(detail, FALSE);
}

static void print_row(struct layout *layout, const struct process_row *row)
{
    struct screen *screen = &layout->screen;
    const struct process *process = profile_process(layout->profile, row->largest);
    g_autofree char *command = row_command(process, row);
    g_autofree char *detail = row_detail(layout->profile, row);

    screen_put_right(screen, STYLE_STRONG, units_size(row->peak).text,
                     LAYOUT_MARGIN + sizeof "1.00 GiB" - 1);
    screen_pad(screen, screen->column + GAP);
    uint32_t depth = MIN(row->depth, DEEPEST_INDENT);
    for (uint32_t level = 1; level <= depth; level++) {
        bool open = row->open_levels >> level & 1;
        screen_put(screen, STYLE_FAINT,
                   level < depth ? (open ? "│ " : "  ") : (open ? "├ " : "└ "));
    }
    screen->indent = screen->column;
    size_t room = screen->width - MIN(screen->width, screen->column + GAP + text_width(detail));
    g_autofree char *fitted = text_fit(
        command, layout->options->full ? SIZE_MAX : CLAMP(room, SHORTEST_COMMAND, LONGEST_COMMAND));
    screen_field(screen, 0, STYLE_NAME, fitted);
    screen_field(screen, GAP, STYLE_FAINT, detail);
    screen_end_line(screen);
}

void process_list_print(struct layout *layout, size_t most_rows)
{
    const struct selection *selection = layout->selection;
    const struct totals *totals = &layout->totals[selection->space];
    /* A stretch knows only all processes' mappings together. */
    if (totals->image_count < 2 || (selection->space != SPACE_HEAP && selection->window.to_ns))
        return;
    uint32_t left_out = 0;
    g_autoptr(GArray) rows = process_tree_rows(selection, totals, most_rows, &left_out, NULL);
    if (!rows->len)
        return;
    layout_title(layout, "Peak of each process");
    for (uint32_t i = 0; i < rows->len; i++)
        print_row(layout, &g_array_index(rows, struct process_row, i));
    if (left_out > 0)
        screen_line(&layout->screen, LAYOUT_MARGIN + sizeof "1.00 GiB" - 1 + GAP, STYLE_FAINT,
                    "and %s", units_count_of(left_out, "other process").text);
}
