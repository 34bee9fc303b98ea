#include "process/procfs/proc_status.h"

#include "process/procfs/proc_file.h"

#include <glib.h>
#include <string.h>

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
    g_autofree char *status = proc_load_thread(pid, pid, "status");
    return text_in(status, name, column);
}

uint32_t status_number_in(const char *status, const char *name, int column)
{
    g_autofree char *text = text_in(status, name, column);
    return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

uint32_t status_number(uint32_t pid, const char *name, int column)
{
    g_autofree char *status = proc_load_thread(pid, pid, "status");
    return status_number_in(status, name, column);
}

uint64_t status_memory_bytes(uint32_t pid, const char *name)
{
    g_autofree char *status = proc_load(pid, "status");
    g_autofree char *kibibytes = text_in(status, name, STATUS_FIRST);
    return kibibytes ? g_ascii_strtoull(kibibytes, NULL, 10) * 1024 : 0;
}
