#include "base/shell_words.h"

#include <glib.h>
#include <string.h>

char *shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

char *shell_words_join(char *const *words)
{
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        g_autofree char *quoted = shell_word(*word);
        g_string_append(line, word == words ? "" : " ");
        g_string_append(line, quoted);
    }
    return g_string_free(line, FALSE);
}
