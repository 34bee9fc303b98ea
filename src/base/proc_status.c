#include "base/proc_status.h"

#include <glib.h>
#include <string.h>

char *status_text(uint32_t pid, const char *name, int column)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
    g_autofree char *label = g_strdup_printf("\n%s:\t", name);
    g_autofree char *status = NULL;
    char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
    if (!line)
        return NULL;
    *strchrnul(line + 1, '\n') = '\0';
    g_auto(GStrv) values = g_strsplit(line + strlen(label), "\t", -1);
    int count = (int)g_strv_length(values);
    return count > 0 && column < count
               ? g_strdup(values[column == STATUS_LAST ? count - 1 : column])
               : NULL;
}

uint32_t status_number(uint32_t pid, const char *name, int column)
{
    g_autofree char *text = status_text(pid, name, column);
    return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}
