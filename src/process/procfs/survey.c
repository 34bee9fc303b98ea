#include "process/procfs/survey.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/smaps.h"

#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#define START_TIME_PRECISION_NS (10 * MILLISECOND_NS)

bool survey_resident(uint32_t pid, uint64_t *bytes)
{
    g_autofree char *text = proc_load(pid, "statm");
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
    g_auto(GStrv) environment = setting ? proc_load_words(pid, "environ") : NULL;
    return environment && g_strv_contains((const char *const *)environment, setting);
}

static bool maps_file(uint32_t pid, const struct survey_marks *marks)
{
    CLEANUP(smaps_deinit) struct smaps map;
    smaps_init(&map, pid);
    return smaps_has(&map, marks->inode, marks->file_name);
}

uint32_t survey_find(const struct survey_marks *marks)
{
    g_autoptr(GArray) pids = proc_pids();
    for (guint i = 0; i < pids->len; i++) {
        uint32_t pid = g_array_index(pids, uint32_t, i);
        if (pid != (uint32_t)getpid() && pid != marks->except_pid &&
            survey_is_recent(pid, marks->since_ns) &&
            (has_setting(pid, marks->setting) || maps_file(pid, marks)))
            return pid;
    }
    return 0;
}
