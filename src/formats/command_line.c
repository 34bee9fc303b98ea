#include "formats/command_line.h"

#include "base/shell_words.h"
#include "ledger/secrets.h"

static void append(void *string, const char *bytes, size_t count)
{
    g_string_append_len(string, bytes, (gssize)count);
}

char **command_line_mask(char *const *words)
{
    GPtrArray *masked = g_ptr_array_new();
    struct secrets secrets = {.write = append};
    for (; *words; words++) {
        secrets.sink = g_string_new(NULL);
        secrets_mask_argument(&secrets, *words);
        g_ptr_array_add(masked, g_string_free(secrets.sink, FALSE));
    }
    g_ptr_array_add(masked, NULL);
    return (char **)g_ptr_array_free(masked, FALSE);
}

char *command_line_join(char *const *words)
{
    g_auto(GStrv) masked = command_line_mask(words);
    return shell_words_join(masked);
}

static const char *mask_line(struct profile *profile, const char *line)
{
    g_auto(GStrv) words = NULL;
    if (!line || !g_shell_parse_argv(line, NULL, &words, NULL))
        return line;
    g_auto(GStrv) masked = command_line_mask(words);
    if (g_strv_equal((const char *const *)words, (const char *const *)masked))
        return line;
    g_autofree char *joined = shell_words_join(masked);
    return profile_intern(profile, joined);
}

void command_line_mask_all(struct profile *profile)
{
    profile->command = mask_line(profile, profile->command);
    /* Forked processes share their parent's. */
    const char *line = NULL, *masked = NULL;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        struct process *process = profile_process(profile, id);
        if (process->command != line)
            masked = mask_line(profile, line = process->command);
        process->command = masked;
    }
}
