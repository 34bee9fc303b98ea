#include "report/text/headline.h"

#include "analysis/stacks/patterns.h"
#include "base/text.h"
#include "profile/log_facts.h"
#include "report/text/leaks.h"
#include "report/text/resident_table.h"

#include <signal.h>
#include <string.h>

enum { LONGEST_COMMAND = 40, MOST_NOTES = 6, SMALLEST_NOTABLE_MAPPINGS = 1 << 20 };

bool headline_is_running(const struct profile *profile)
{
    return profile_program(profile)->ending == ENDING_RUNNING;
}

static const char *signal_name(uint32_t number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGSYS)};
#undef NAMED
    return number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

struct figure headline_ending(const struct process *process)
{
    static const char *const phrases[] = {[ENDING_UNKNOWN] = "ended",
                                          [ENDING_RUNNING] = "is still running",
                                          [ENDING_EXITED] = "exited",
                                          [ENDING_KILLED] = "was killed",
                                          [ENDING_REPLACED] = "called exec"};
    struct figure ending;
    uint32_t code = process->ending_code;
    if (process->ending == ENDING_KILLED && signal_name(code))
        g_snprintf(ending.text, sizeof ending.text, "was killed by %s", signal_name(code));
    else if (process->ending == ENDING_KILLED)
        g_snprintf(ending.text, sizeof ending.text, "was killed by signal %u", code);
    else if (process->ending == ENDING_EXITED && code != 0)
        g_snprintf(ending.text, sizeof ending.text, "exited with status %u", code);
    else
        g_strlcpy(ending.text, phrases[process->ending], sizeof ending.text);
    return ending;
}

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
                        headline_ending(profile_program(profile)).text);
    if (profile->duration_ns > 0)
        g_string_append_printf(outcome, " %s %s",
                               profile->log ? "covering" : headline_after(profile),
                               units_duration(profile->duration_ns).text);
    screen_prose(&layout->screen, STYLE_STRONG, "%s;", outcome->str);
    layout->screen.indent = LAYOUT_MARGIN;
    if (profile_is_complete(profile))
        screen_prose(&layout->screen, STYLE_PLAIN, "the recording is %s%s",
                     profile->sample_interval ? "sampled" : "complete",
                     headline_is_running(profile) && !profile->sample_interval ? " so far" : "");
    else
        screen_prose(&layout->screen, STYLE_WARNING, "the recording is partial");
    screen_end_line(&layout->screen);
}

/* Starts a line or joins the present one, in one piece if it can. */
__attribute__((format(printf, 3, 4))) static void
print_phrase(struct layout *layout, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    screen_indent(&layout->screen, LAYOUT_MARGIN);
    screen_phrase(&layout->screen, 3, style, text);
}

static struct figure size_with_error(const struct layout *layout, enum space space, uint64_t bytes)
{
    struct figure size = units_size(bytes), error = layout_error(layout, space, bytes);
    g_strlcat(size.text, *error.text ? " " : "", sizeof size.text);
    g_strlcat(size.text, error.text, sizeof size.text);
    return size;
}

/* A stretch has a stand-in, without a pid, for processes that it cannot tell apart. */
static const char *whose_peak(const struct layout *layout, const struct totals *totals)
{
    if (layout->profile->window.to_ns && !profile_process(layout->profile, totals->largest)->pid)
        return " (several processes)";
    return totals->image_count > 1 ? " (largest process)" : "";
}

static void print_totals(struct layout *layout, enum space space)
{
    static const char *const labels[SPACE_COUNT] = {"", "mapped by the program: ", "in pools: "};
    const struct totals *totals = &layout->totals[space];
    const struct account *all = &totals->all;
    uint64_t peak_ns =
        space == SPACE_HEAP ? profile_process(layout->profile, totals->largest)->peak_ns : 0;
    print_phrase(layout, STYLE_STRONG, "%speak %s%s%s%s", labels[space],
                 size_with_error(layout, space, all->peak).text, peak_ns ? " at " : "",
                 peak_ns ? units_duration(peak_ns).text : "", whose_peak(layout, totals));
    uint64_t to_ns = layout->profile->window.to_ns;
    if (to_ns)
        print_phrase(layout, STYLE_PLAIN, "live %s at %s",
                     size_with_error(layout, space, all->live).text, units_duration(to_ns).text);
    else
        print_phrase(layout, STYLE_PLAIN, "live %s %s",
                     headline_is_running(layout->profile) ? "now" : "at end",
                     size_with_error(layout, space, all->live).text);
    if (space != SPACE_HEAP && !to_ns)
        print_phrase(
            layout, STYLE_PLAIN, "%s",
            units_count_of(all->allocations, space == SPACE_MAPPED ? "mapping" : "allocation")
                .text);
    else if (space == SPACE_HEAP)
        print_phrase(layout, STYLE_PLAIN, "%s%s (%s temporary)",
                     layout->profile->sample_interval ? "about " : "",
                     units_count_of(all->allocations, "allocation").text,
                     units_share(all->temporary, all->allocations).text);
    screen_end_line(&layout->screen);
}

void headline_print_limits(struct layout *layout)
{
    if (layout->options->selection.space == SPACE_MAPPED && layout->profile->window.to_ns) {
        print_phrase(layout, STYLE_WARNING,
                     "A stretch knows only the size of all processes' mappings together, not their "
                     "stacks or counts");
        screen_end_line(&layout->screen);
    }
    if (!layout->options->filters)
        return;
    g_autofree char *patterns = g_strjoinv("' or '", layout->options->filters);
    print_phrase(layout, STYLE_WARNING, "Showing only the stacks that match '%s'", patterns);
    screen_end_line(&layout->screen);
}

static void print_scope(struct layout *layout)
{
    const struct selection *selection = &layout->options->selection;
    const struct totals *totals = &layout->totals[selection->space];
    if (selection->processes && !totals->process_count) {
        print_phrase(layout, STYLE_WARNING, "No selected process ran in this stretch");
        screen_end_line(&layout->screen);
    } else if (selection->processes) {
        g_autofree char *only = layout_process(layout, totals->largest);
        print_phrase(layout, STYLE_WARNING, "Showing only %s",
                     totals->process_count == 1
                         ? only
                         : units_count_of(totals->process_count, "selected process").text);
        screen_end_line(&layout->screen);
    }
    headline_print_limits(layout);
}

static void print_peak_caveats(struct layout *layout, enum space space)
{
    const struct selection *selection = &layout->options->selection;
    const struct totals *totals = &layout->totals[space];
    uint64_t together = totals_timeline_peak(layout->profile, space);
    if (totals->process_count > 1 && !selection->processes && !selection->stacks) {
        print_phrase(layout, STYLE_PLAIN, "%s",
                     units_count_of(totals->process_count, "process").text);
        if (together > totals->all.peak)
            print_phrase(layout, STYLE_PLAIN, "together they peaked at %s (sampled)",
                         units_size(together).text);
        screen_end_line(&layout->screen);
    }
    uint64_t margin = profile_process(layout->profile, totals->largest)->peak_margin;
    if (space == SPACE_HEAP && margin > 0) {
        print_phrase(layout, STYLE_FAINT,
                     "With several threads, the true peak may be up to %s higher",
                     units_size(margin).text);
        screen_end_line(&layout->screen);
    }
}

static void print_remains(struct layout *layout, enum space space)
{
    const struct totals *totals = &layout->totals[space];
    uint64_t remains = totals_remains(totals, &layout->options->selection);
    if (!remains)
        return;
    g_autofree char *line =
        g_strdup_printf("The running processes hold %s. The other %s was left by programs that "
                        "have ended or called exec.",
                        units_size(totals->all.live - remains).text, units_size(remains).text);
    layout_print_line(layout, STYLE_WARNING, line);
}

bool headline_mappings_matter(const struct layout *layout)
{
    uint64_t mapped = layout->totals[SPACE_MAPPED].all.peak;
    return mapped >= SMALLEST_NOTABLE_MAPPINGS &&
           mapped >= layout->totals[SPACE_HEAP].all.peak / 10;
}

/* The same note from many processes is shown once. */
struct distinct_note {
    const struct note *first;
    uint32_t count;
};

static void collect_notes(const struct layout *layout, bool partial, GPtrArray *distinct)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < layout->profile->notes->len; i++) {
        const struct note *note = &g_array_index(layout->profile->notes, struct note, i);
        bool concerns_selection = !note->process.index ||
                                  selection_has_process(&layout->options->selection, note->process);
        if (note->partial != partial || !note->text || !(partial || concerns_selection))
            continue;
        struct distinct_note *known = g_hash_table_lookup(by_text, note->text);
        if (!known) {
            known = g_new0(struct distinct_note, 1);
            known->first = note;
            g_hash_table_insert(by_text, (gpointer)note->text, known);
            g_ptr_array_add(distinct, known);
        }
        known->count++;
    }
}

static void print_note(struct layout *layout, const struct distinct_note *distinct)
{
    const struct note *note = distinct->first;
    g_autoptr(GString) label = g_string_new(note->partial ? "Partial" : "Note");
    if (note->process.index && layout->profile->processes->len > 2) {
        g_autofree char *process = layout_process(layout, note->process);
        g_string_append_printf(label, ", for %s", process);
        if (distinct->count > 1)
            g_string_append_printf(label, " and %s",
                                   units_count_of(distinct->count - 1, "other").text);
    }
    print_phrase(layout, note->partial ? STYLE_WARNING : STYLE_PLAIN, "%s: %s", label->str,
                 note->text);
    screen_end_line(&layout->screen);
}

static void print_notes(struct layout *layout)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    collect_notes(layout, true, notes);
    collect_notes(layout, false, notes);
    uint32_t shown = layout->options->full ? notes->len : MIN(notes->len, MOST_NOTES);
    for (uint32_t i = 0; i < shown; i++)
        print_note(layout, g_ptr_array_index(notes, i));
    if (shown < notes->len) {
        print_phrase(layout, STYLE_PLAIN, "`heapledger report --full` shows %s",
                     units_count_of(notes->len - shown, "more note").text);
        screen_end_line(&layout->screen);
    }
}

void headline_print(struct layout *layout, const char *prefix)
{
    const struct selection *selection = &layout->options->selection;
    print_outcome(layout, prefix);
    print_scope(layout);
    const struct account *all = &layout->totals[selection->space].all;
    if (all->allocations > 0 || all->peak > 0) {
        print_totals(layout, selection->space);
        print_peak_caveats(layout, selection->space);
        print_remains(layout, selection->space);
    } else {
        print_phrase(
            layout, STYLE_PLAIN, "No %s %s.",
            (const char *[]){"allocations", "mappings", "blocks of pools"}[selection->space],
            selection->stacks               ? "match"
            : layout->profile->window.to_ns ? "are known in this stretch"
                                            : "were recorded");
        screen_end_line(&layout->screen);
    }
    if (selection->space == SPACE_HEAP && headline_mappings_matter(layout))
        print_totals(layout, SPACE_MAPPED);
    if (selection->space != SPACE_POOLED && headline_mappings_matter(layout))
        resident_table_print_reserve(layout);
    leak_text_print_totals(layout);
    print_notes(layout);
}
