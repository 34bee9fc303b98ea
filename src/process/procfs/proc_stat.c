#include "process/procfs/proc_stat.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_CHILD_FAULTS = 11,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_SIZE = 23,
    FIELD_DATA_END = 46,
    FIELD_EXIT = 52
};

enum { FORKED_WITHOUT_EXEC = 0x40 };

bool proc_stat_read(uint32_t pid, struct proc_stat *stat)
{
    g_autofree char *text = proc_load_thread(pid, pid, "stat");
    /* The name, in parentheses, may hold anything. */
    char *name = text ? strchr(text, '(') : NULL;
    char *cursor = name ? strrchr(name, ')') : NULL;
    if (!cursor || strlen(cursor) < 3)
        return false;
    g_strlcpy(stat->name, name + 1, MIN(sizeof stat->name, (size_t)(cursor - name)));
    char state = cursor[2];
    cursor += 3;
    uint64_t fields[FIELD_EXIT + 1] = {0};
    for (int field = FIELD_STATE + 1; field <= FIELD_EXIT; field++)
        fields[field] = strtoull(cursor, &cursor, 10);
    stat->parent_pid = (uint32_t)fields[FIELD_PARENT];
    stat->start_ns = fields[FIELD_START] * (SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
    stat->is_busy = state == 'R';
    stat->is_leaving = fields[FIELD_THREADS] == 1 && fields[FIELD_SIZE] == 0;
    stat->wait_status = state == 'Z' || stat->is_leaving ? (int)fields[FIELD_EXIT] : 0;
    stat->is_fork = fields[FIELD_FLAGS] & FORKED_WITHOUT_EXEC;
    /* exec sets that address after it has laid out the environment. */
    stat->has_execed = !stat->is_fork && fields[FIELD_DATA_END];
    stat->faults_of_children = fields[FIELD_CHILD_FAULTS];
    /* A main thread that ends before the others is a zombie too. */
    return (state != 'Z' && state != 'X') || fields[FIELD_THREADS] > 1;
}

bool proc_is_of_another_namespace(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) != getpid();
}

bool proc_runs_since(uint32_t pid, uint64_t then_ns)
{
    struct proc_stat stat;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t suspended_ns = clock_ns(CLOCK_BOOTTIME) - now_ns;
    /* A younger process has only been given the same pid. */
    return proc_stat_read(pid, &stat) && stat.start_ns <= then_ns + suspended_ns;
}

bool proc_call_read(uint32_t pid, uint32_t tid, struct proc_call *call)
{
    g_autofree char *text = proc_load_thread(pid, tid, "syscall");
    uint64_t words[sizeof *call / sizeof(uint64_t)] = {0};
    char *cursor = text && g_ascii_isdigit(*text) ? text : NULL;
    for (size_t i = 0; cursor && i < G_N_ELEMENTS(words); i++)
        words[i] = strtoull(cursor, &cursor, 0);
    memcpy(call, words, sizeof words);
    return cursor != NULL;
}

bool proc_descends_from(uint32_t pid, uint32_t ancestor)
{
    enum { MOST_ANCESTORS = 1024 };
    struct proc_stat stat;
    for (int i = 0; i < MOST_ANCESTORS && pid != ancestor && proc_stat_read(pid, &stat); i++)
        pid = stat.parent_pid;
    return pid == ancestor;
}
