/* The call that a process died in, if it gave the allocator a pointer that was no live block's. */
#include "analysis/findings/findings.h"
#include "analysis/stacks/patterns.h"
#include "base/text.h"

enum { MOST_PLACES = 5 };

static struct heading heading_of(struct findings *findings, struct stack_id stack)
{
    return headings_find(&findings->paths->headings, &(struct site){.stack = stack, .call = ""});
}

/* "drop_row table.c:31 ← main table.c:80", for g_free(). */
static char *chain_text(struct findings *findings, struct stack_id stack)
{
    struct heading heading = heading_of(findings, stack);
    struct path_id id = paths_find(findings->paths, &heading);
    bool is_short = detail_is_short(findings->paths->detail);
    GString *text = g_string_new(NULL);
    for (int shown = 0; id.index && (shown < MOST_PLACES || !is_short); shown++) {
        const struct path *path = paths_get(findings->paths, id);
        const struct place *place = path->place;
        g_string_append_printf(text, "%s%s", shown ? " ← " : "", place->name);
        if (place->file && place->line)
            g_string_append_printf(
                text, " %s:%u", is_short ? text_basename(place->file) : place->file, place->line);
        id = path->caller;
    }
    return g_string_free(g_string_append(text, id.index ? " ← …" : ""), FALSE);
}

/* What is known of the pointer, for g_free(). */
static char *pointer_text(struct findings *findings, const struct bad_free *bad)
{
    g_autofree char *origin = bad->origin.index ? chain_text(findings, bad->origin) : NULL;
    switch (bad->pointer) {
    case POINTER_FREED:
        return origin ? g_strconcat("the block was freed before in ", origin, NULL)
                      : g_strdup("where the block was freed before is not known");
    case POINTER_INSIDE:
        return g_strdup_printf(
            "the pointer is %s into a block of %s%s%s", units_count_of(bad->offset, "byte").text,
            units_size(bad->block_size).text, origin ? " from " : "", origin ?: "");
    case POINTER_STACK:
        return g_strdup("the pointer is into the thread's stack");
    case POINTER_GLOBAL:
        return g_strdup("the pointer is into a global or a constant");
    default:
        return g_strdup("the recorder cannot tell whether the pointer was a live block");
    }
}

static void add_finding(struct findings *findings, const struct bad_free *bad, guint processes)
{
    const struct profile *profile = findings->selection->profile;
    const char *call = bad->resizes ? "a realloc" : "a free";
    const char *fault = bad->pointer == POINTER_UNKNOWN ? "" : " of a bad pointer";
    if (bad->pointer == POINTER_FREED) {
        call = bad->resizes ? "a realloc of a freed block" : "a double free";
        fault = "";
    }
    g_autofree char *label = process_label(profile, bad->process);
    g_autofree char *chain = chain_text(findings, bad->stack);
    struct finding finding = {FINDING_BAD_FREE, true, processes,
                              heading_of(findings, bad->stack).place,
                              .phrases = {NULL, pointer_text(findings, bad)}};
    bool was_killed = profile_process(profile, bad->process)->ending == ENDING_KILLED;
    findings_add(findings, finding, "%s%s%s %s in %s%s: %s",
                 profile->processes->len > 2 ? label : "It", processes > 1 ? " and " : "",
                 processes > 1 ? units_count_of(processes - 1, "other").text : "",
                 was_killed ? "died" : "ended", call, fault, chain);
}

/* Workers that die alike are one finding. */
void find_bad_frees(struct findings *findings)
{
    const struct profile *profile = findings->selection->profile;
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree guint *counts = g_new0(guint, profile->bad_frees->len);
    for (uint32_t i = 1; i < profile->bad_frees->len; i++) {
        const struct bad_free *bad = profile_bad_free(profile, i);
        if (!selection_has_process(findings->selection, bad->process))
            continue;
        char *key = g_strdup_printf("%u %u %u", bad->pointer, bad->stack.index, bad->origin.index);
        guint first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key)) ?: i;
        g_hash_table_insert(firsts, key, GUINT_TO_POINTER(first));
        counts[first]++;
    }
    for (uint32_t i = 1; i < profile->bad_frees->len; i++)
        if (counts[i])
            add_finding(findings, profile_bad_free(profile, i), counts[i]);
}
