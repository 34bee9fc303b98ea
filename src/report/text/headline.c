#include "report/text/headline.h"

#include "analysis/stacks/patterns.h"
#include "base/text.h"
#include "profile/log_facts.h"

enum { LONGEST_COMMAND = 40, MOST_NOTES = 6 };

const char *headline_after(const struct profile *profile)
{
    const struct process *program = profile_program(profile);
    bool end_is_unseen = !profile->log && program->ending == ENDING_UNKNOWN && !program->end_ns;
    return end_is_unseen ? "after at least" : "after";
}

/* A long command is shown as its first word. */
static char *shown_command(const struct layout *layout)
{
    const char *command = layout->profile->command;
    if (!command)
        command = profile_program(layout->profile)->command;
    if (!command || !*command)
        return g_strdup("The program");
    g_auto(GStrv) words = NULL;
    if (layout->options->full || text_width(command) <= LONGEST_COMMAND ||
        !g_shell_parse_argv(command, NULL, &words, NULL))
        return g_strdup(command);
    /* A title that a server has given itself is no path. */
    const struct process *program = profile_program(layout->profile);
    g_autofree char *name =
        program->attached ? process_name(program) : g_strdup(text_basename(words[0]));
    return text_fit(text_width(words[0]) <= LONGEST_COMMAND ? words[0] : name, LONGEST_COMMAND);
}

static void print_outcome(struct layout *layout, const char *prefix)
{
    const struct profile *profile = layout->profile;
    g_autofree char *command = shown_command(layout);
    g_autoptr(GString) outcome = g_string_new(NULL);
    if (profile->log)
        g_string_printf(outcome, "%sRead %s of %s", prefix,
                        units_count_of(profile->log->lines, "line").text, profile->command);
    else
        g_string_printf(outcome, "%s%s %s", prefix, command,
                        process_ending_text(profile_program(profile)).text);
    if (profile->duration_ns > 0)
        g_string_append_printf(outcome, " %s %s",
                               profile->log ? "covering" : headline_after(profile),
                               units_duration(profile->duration_ns).text);
    screen_prose(&layout->screen, STYLE_STRONG, "%s;", outcome->str);
    layout->screen.indent = LAYOUT_MARGIN;
    if (profile_is_complete(profile))
        screen_prose(&layout->screen, STYLE_PLAIN, "the recording is %s%s",
                     profile->sample_interval ? "sampled" : "complete",
                     profile_program_runs(profile) && !profile->sample_interval ? " so far" : "");
    else
        screen_prose(&layout->screen, STYLE_WARNING, "the recording is partial");
    screen_end_line(&layout->screen);
}

static void print_inspected(struct layout *layout)
{
    const struct process *process = profile_program(layout->profile);
    const struct account *all = &layout->totals[SPACE_HEAP].all;
    struct screen *screen = &layout->screen;
    g_autofree char *name = process_name(process);
    screen_prose(screen, STYLE_STRONG, "%s (pid %u): %s,", name, process->pid,
                 amount_text((struct amount){all->live, all->live_blocks}).text);
    screen->indent = LAYOUT_MARGIN;
    screen_prose(screen, STYLE_PLAIN, "%s free in the heap;", units_size(process->free_heap).text);
    if (!profile_is_complete(layout->profile))
        screen_prose(screen, STYLE_WARNING, "the inspection is partial;");
    if (process->held_ns)
        screen_prose(screen, STYLE_PLAIN, "it was held for %s",
                     units_duration(process->held_ns).text);
    else if (process->ending == ENDING_KILLED)
        screen_prose(screen, STYLE_PLAIN, "it %s", process_ending_text(process).text);
    else
        screen_prose(screen, STYLE_PLAIN, "from a core file");
    screen_end_line(screen);
}

static void print_finding(struct layout *layout, const struct finding *finding, bool ends_line)
{
    bool is_peak = finding->kind == FINDING_PEAK || finding->kind == FINDING_MAPPINGS;
    bool is_aside = finding->kind == FINDING_MARGIN || finding->kind == FINDING_ALLOCATORS;
    enum style style = is_aside           ? STYLE_FAINT
                       : is_peak          ? STYLE_STRONG
                       : finding->warning ? STYLE_WARNING
                                          : STYLE_PLAIN;
    for (char *const *phrase = finding->phrases; *phrase; phrase++, style = STYLE_PLAIN) {
        /* Each of its phrases ends in a chain of callers. */
        if (finding->kind == FINDING_BAD_FREE && phrase != finding->phrases)
            screen_end_line(&layout->screen);
        screen_indent(&layout->screen, LAYOUT_MARGIN);
        screen_phrase(&layout->screen, 3, style, *phrase);
    }
    if (ends_line)
        screen_end_line(&layout->screen);
}

void headline_print(struct layout *layout, const char *prefix)
{
    bool is_inspection = profile_is_inspection(layout->profile);
    if (is_inspection)
        print_inspected(layout);
    else
        print_outcome(layout, prefix);
    bool has_count = findings_get(&layout->findings, FINDING_ALLOCATIONS);
    uint32_t notes = 0, most = layout->options->full ? UINT32_MAX : MOST_NOTES;
    for (guint i = 0; i < layout->findings.list->len; i++) {
        const struct finding *finding = layout->findings.list->pdata[i];
        enum finding_kind kind = finding->kind;
        if (is_inspection && kind == FINDING_LIVE)
            continue;
        if (kind < FINDING_NOTE || (kind == FINDING_NOTE && notes++ < most))
            print_finding(layout, finding,
                          kind != FINDING_PEAK && (kind != FINDING_LIVE || !has_count));
    }
    if (notes > most)
        screen_line(&layout->screen, LAYOUT_MARGIN, STYLE_PLAIN,
                    "`heapledger report --full` shows %s",
                    units_count_of(notes - most, "more note").text);
}
