#include "cli/notes.h"

#include "base/text.h"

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

void notes_tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_safe(message);
    fprintf(stderr, "heapledger: %s\n", safe);
}
