#include "analysis/stacks/patterns.h"

#include "analysis/stacks/names.h"
#include "analysis/stacks/owners.h"
#include "base/text.h"

#include <string.h>

static bool glob_matches(const char *pattern, const char *text)
{
    if (!strpbrk(pattern, "*?"))
        return strcmp(pattern, text) == 0;
    g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(valid_pattern, valid_text);
}

static bool glob_matches_path(const char *pattern, const char *path)
{
    return path && (glob_matches(pattern, path) || glob_matches(pattern, text_basename(path)));
}

static bool path_passes(char *const *patterns, const char *path)
{
    for (; path && *patterns; patterns++)
        if (strstr(path, *patterns) || glob_matches_path(*patterns, path))
            return true;
    return false;
}

char **patterns_aliases(const char *function)
{
    g_autoptr(GString) shortened = g_string_new(NULL);
    g_autoptr(GString) stripped = g_string_new(NULL);
    name_shorten(shortened, function);
    name_strip(stripped, function);
    g_autoptr(GString) familiar = g_string_new(stripped->str);
    name_familiar(familiar);
    const char *names[] = {function, shortened->str, stripped->str, familiar->str};
    char **aliases = g_new0(char *, G_N_ELEMENTS(names));
    for (size_t i = 1, count = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(names[i], names[i - 1]) != 0)
            aliases[count++] = g_strdup(names[i]);
    return aliases;
}

static bool function_passes(char *const *patterns, const char *function)
{
    bool passes = path_passes(patterns, function);
    g_auto(GStrv) aliases = patterns_aliases(function);
    for (char **alias = aliases; *alias && !passes; alias++)
        passes = path_passes(patterns, *alias);
    return passes;
}

static bool frame_passes(const struct profile *profile, const struct frame *frame,
                         struct owners *owners, char *const *patterns, GString *scratch)
{
    for (uint32_t i = 0; i < frame->location_count; i++) {
        const struct location *location = profile_location(profile, frame->first_location + i);
        if (path_passes(patterns, location->file) ||
            (location->function && function_passes(patterns, location->function)))
            return true;
        if (owners && path_passes(patterns, owners_find(owners, frame, location).name))
            return true;
    }
    const char *module = profile_module(profile, frame->module)->path;
    if (!module || frame->location_count > 0)
        return path_passes(patterns, module);
    g_string_printf(scratch, "%s+0x%" G_GINT64_MODIFIER "x", module, frame->address);
    return path_passes(patterns, module) || path_passes(patterns, scratch->str);
}

bool *patterns_filter_stacks(const struct profile *profile, char *const *patterns)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autofree bool *frames = g_new0(bool, profile->frames->len);
    struct owners *owners = owners_create(profile);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++)
        frames[id.index] =
            frame_passes(profile, profile_frame(profile, id), owners, patterns, scratch);
    owners_destroy(owners);

    bool *stacks = g_new0(bool, profile->stacks->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        const struct stack *stack = profile_stack(profile, id);
        stacks[id.index] = frames[stack->frame.index] || stacks[stack->caller.index];
    }
    return stacks;
}

bool patterns_name_function(char *const *patterns, const char *stripped)
{
    for (const char *tail = stripped; tail;) {
        for (char *const *pattern = patterns; *pattern; pattern++)
            if (glob_matches(*pattern, tail))
                return true;
        const char *separator = strstr(tail, "::");
        tail = separator ? separator + 2 : NULL;
    }
    return false;
}

static char *first_word(const char *command)
{
    g_auto(GStrv) words = NULL;
    return command && g_shell_parse_argv(command, NULL, &words, NULL) ? g_strdup(words[0]) : NULL;
}

bool pattern_names_process(const char *pattern, const struct process *process)
{
    g_autofree char *word = first_word(process->command);
    g_autofree char *name = process_name(process);
    return glob_matches(pattern, name) || glob_matches_path(pattern, process->executable) ||
           glob_matches_path(pattern, word);
}

char *process_name(const struct process *process)
{
    g_autofree char *word = first_word(process->command);
    /* By the time of an attach or an inspection, a server may have a title in place of its name. */
    char *space = word && (process->attached || process->inspected) ? strchr(word, ' ') : NULL;
    if (space && process->executable && !g_str_has_suffix(word, text_basename(process->executable)))
        *space = '\0';
    const char *path = word && *word ? word : process->executable;
    return g_strdup(path ? text_basename(path) : "?");
}

char *process_label(const struct profile *profile, struct process_id id)
{
    const struct process *process = profile_process(profile, id);
    g_autofree char *name = id.index ? process_name(process) : g_strdup("[several]");
    return process->pid ? g_strdup_printf("%s (pid %u)", name, process->pid)
                        : g_steal_pointer(&name);
}
