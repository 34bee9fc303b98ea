#include "cli/notes.h"

#include "base/shell_words.h"
#include "base/text.h"
#include "formats/folder/spool.h"

#include <stdio.h>

void notes_print(const struct profile *profile, const char *command)
{
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *note = &g_array_index(profile->notes, struct note, i);
        if (!g_hash_table_add(printed, (gpointer)note->text))
            continue;
        g_autofree char *text = text_safe(note->text);
        fprintf(stderr, "%s: %s: %s\n", command, note->partial ? "partial" : "note", text);
    }
}

void notes_tell_abandoned(void)
{
    enum { MOST_NAMED = 3 };
    g_auto(GStrv) folders = spool_list_abandoned(".");
    guint count = g_strv_length(folders);
    for (guint i = 0; i < MIN(count, MOST_NAMED); i++) {
        g_autofree char *word = shell_word(folders[i]);
        notes_tell("an earlier run here left its recording unsealed; read or remove %s", word);
    }
    if (count > MOST_NAMED)
        notes_tell("and %u more like it", count - MOST_NAMED);
}

void notes_tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_safe(message);
    fprintf(stderr, "heapledger: %s\n", safe);
}
