/* Whether a process still runs, and whose child it is, from /proc. */
#ifndef PROCESS_PROCFS_PROC_STAT_H
#define PROCESS_PROCFS_PROC_STAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct proc_stat {
    char name[16];
    uint32_t parent_pid;
    uint64_t start_ns; /* CLOCK_BOOTTIME, rounded down to a hundredth of a second. */
    bool is_busy;      /* Its main thread is on a processor, or waits for one. */
    bool is_leaving;   /* Its only thread has let go of its memory, on its way out. */
    int wait_status;   /* Of such a process or a zombie, if the caller may know it. */
    bool is_fork;      /* It has not begun to run another program. */
    bool has_execed;   /* It has been through exec, to the end, and the caller may inspect it. */
    uint64_t faults_of_children; /* Minor page faults of those that it has waited for. */
};

/* False if the process has ended, even if nobody has waited for it yet. A zombie's `stat` is
 * filled. */
bool proc_stat_read(uint32_t pid, struct proc_stat *stat);

/* As after `unshare --pid` without a new mount: its pids are then not this process's. */
bool proc_is_of_another_namespace(void);

/* Whether the process that had `pid` at `then_ns` (CLOCK_MONOTONIC) still runs. */
bool proc_runs_since(uint32_t pid, uint64_t then_ns);

struct proc_call {
    uint64_t number, arguments[6], sp, pc;
};

/* The system call that a thread is blocked in. False, and all zeros, if there is none. */
bool proc_call_read(uint32_t pid, uint32_t tid, struct proc_call *call);

/* Also true of the ancestor itself. */
bool proc_descends_from(uint32_t pid, uint32_t ancestor);

#endif
