#include "base/spelling.h"

#include <glib.h>
#include <string.h>

bool spelling_is_near(const char *typed, const char *word)
{
    g_autofree char *lower = g_ascii_strdown(typed, -1);
    const char *rest = lower;
    while (*rest && *rest == *word) {
        rest++;
        word++;
    }
    if (!*rest || !*word)
        return strlen(rest) + strlen(word) <= 1;
    bool swapped = rest[0] == word[1] && rest[1] == word[0] && strcmp(rest + 2, word + 2) == 0;
    return swapped || strcmp(rest + 1, word + 1) == 0 || strcmp(rest + 1, word) == 0 ||
           strcmp(rest, word + 1) == 0;
}
