/* What /proc says of other processes' memory. */
#ifndef PROCESS_PROCFS_SURVEY_H
#define PROCESS_PROCFS_SURVEY_H

#include <stdbool.h>
#include <stdint.h>

/* False if the process has ended. */
bool survey_resident(uint32_t pid, uint64_t *bytes);

/* The marks by which a process is known, once it is nobody's child any more. */
struct survey_marks {
    uint64_t inode; /* It maps this file, */
    const char *file_name;
    const char *setting; /* or was started with this "NAME=value", unless that is NULL. */
    uint64_t since_ns;   /* It started no earlier than this (CLOCK_BOOTTIME). */
    uint32_t except_pid; /* It is not this one. */
};

/* Returns the pid of such a process other than the caller, or zero. */
uint32_t survey_find(const struct survey_marks *marks);

/* Whether the process runs, and started no earlier than `since_ns`. */
bool survey_is_recent(uint32_t pid, uint64_t since_ns);

#endif
