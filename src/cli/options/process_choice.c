#include "cli/options/process_choice.h"

#include "analysis/stacks/patterns.h"

enum { MOST_LISTED = 12 };

static bool refuse(const struct profile *profile, const char *word, bool by_pid,
                   struct error *error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        g_autofree char *name = process_name(process);
        char *label = by_pid ? g_strdup_printf("%u (%s)", process->pid, name) : g_strdup(name);
        if (g_hash_table_add(listed, label) && g_hash_table_size(listed) <= MOST_LISTED)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", label);
    }
    if (g_hash_table_size(listed) > MOST_LISTED)
        g_string_append_printf(list, " and %u more (--by process --top all lists them)",
                               g_hash_table_size(listed) - MOST_LISTED);
    return error_set(error, "%s %s: no such process; the recording has %s",
                     by_pid ? "--pid" : "--process", word, list->len ? list->str : "none");
}

static bool choose(const struct profile *profile, const char *word, bool by_pid, bool *chosen,
                   struct error *error)
{
    guint64 pid = 0;
    if (by_pid && !g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &pid, NULL))
        return error_set(error, "--pid: '%s' is not a process id; --process takes a name", word);
    bool found = false;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        if (by_pid ? process->pid == pid : pattern_names_process(word, process))
            found = chosen[id.index] = true;
    }
    return found || refuse(profile, word, by_pid, error);
}

bool process_choice_apply(const struct process_choice *choice, const struct profile *profile,
                          bool **chosen, struct error *error)
{
    *chosen = choice->pids || choice->names ? g_new0(bool, profile->processes->len) : NULL;
    for (char **pid = choice->pids; pid && *pid; pid++)
        if (!choose(profile, *pid, true, *chosen, error))
            return false;
    for (char **name = choice->names; name && *name; name++)
        if (!choose(profile, *name, false, *chosen, error))
            return false;
    return true;
}
