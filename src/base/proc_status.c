#include "base/proc_status.h"

#include <glib.h>
#include <string.h>

static char *read_status(uint32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
    char *status = NULL;
    g_file_get_contents(path, &status, NULL, NULL);
    return status;
}

static char *text_in(const char *status, const char *name, int column)
{
    g_autofree char *label = g_strdup_printf("\n%s:\t", name);
    const char *line = status ? strstr(status, label) : NULL;
    if (!line)
        return NULL;
    line += strlen(label);
    g_autofree char *rest = g_strndup(line, strcspn(line, "\n"));
    g_auto(GStrv) values = g_strsplit(rest, "\t", -1);
    int count = (int)g_strv_length(values);
    return count > 0 && column < count
               ? g_strdup(values[column == STATUS_LAST ? count - 1 : column])
               : NULL;
}

char *status_text(uint32_t pid, const char *name, int column)
{
    g_autofree char *status = read_status(pid);
    return text_in(status, name, column);
}

uint32_t status_number_in(const char *status, const char *name, int column)
{
    g_autofree char *text = text_in(status, name, column);
    return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

uint32_t status_number(uint32_t pid, const char *name, int column)
{
    g_autofree char *status = read_status(pid);
    return status_number_in(status, name, column);
}
