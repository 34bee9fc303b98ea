#include "process/procfs/survey.h"

#include "base/clock.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START_TIME_PRECISION_NS (10 * MILLISECOND_NS)

bool survey_resident(uint32_t pid, uint64_t *bytes)
{
    g_autofree char *text = proc_load(pid, "statm", NULL);
    if (!text)
        return false;
    char *cursor = text;
    uint64_t mapped_pages = strtoull(cursor, &cursor, 10);
    *bytes = strtoull(cursor, NULL, 10) * (uint64_t)getpagesize();
    struct proc_stat stat;
    return mapped_pages > 0 || proc_stat_read(pid, &stat);
}

bool survey_is_recent(uint32_t pid, uint64_t since_ns)
{
    struct proc_stat stat;
    return proc_stat_read(pid, &stat) && stat.start_ns + START_TIME_PRECISION_NS >= since_ns;
}

static bool has_setting(uint32_t pid, const char *setting)
{
    size_t size = 0;
    g_autofree char *environment = setting ? proc_load(pid, "environ", &size) : NULL;
    return environment && memmem(environment, size, setting, strlen(setting) + 1);
}

/* The device and the folder look different from inside an overlay or another mount namespace. */
static bool maps_file(uint32_t pid, const struct survey_marks *marks)
{
    g_autofree char *maps = proc_load(pid, "maps", NULL);
    g_autofree char *inode = g_strdup_printf(" %" PRIu64 " ", marks->inode);
    for (const char *match = maps; match && (match = strstr(match, inode)); match++)
        if (g_strstr_len(match, (gssize)strcspn(match, "\n"), marks->file_name))
            return true;
    return false;
}

uint32_t survey_find(const struct survey_marks *marks)
{
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        uint32_t pid = (uint32_t)strtoul(name, NULL, 10);
        if (pid && pid != (uint32_t)getpid() && pid != marks->except_pid &&
            survey_is_recent(pid, marks->since_ns) &&
            (has_setting(pid, marks->setting) || maps_file(pid, marks)))
            return pid;
    }
    return 0;
}
