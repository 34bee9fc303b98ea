/* Finds the recording that a running process writes to, from the ledger that it has mapped.
 *
 * The process may be in another mount or pid namespace. The pid of a `heapledger run` or `attach`
 * stands for the first process that it records.
 */
#ifndef SUPERVISOR_ATTACH_RUNNING_H
#define SUPERVISOR_ATTACH_RUNNING_H

#include "base/error.h"
#include "symbols/symbolizer.h"

#include <stdint.h>

struct running {
    uint32_t pid;       /* As this process sees it. */
    uint32_t inner_pid; /* As it sees itself, and so as the ledger has it. */
    char *folder;       /* FILE.heap.d, by a path that works here. */
    char *ledger;
    char *root;    /* Where its files are found, or NULL if they are where this process's are. */
    char *program; /* Its link to its executable. */
};

/* Gives a process that has just started the time to begin its recording, as a script's `$!` needs.
 */
bool running_init(struct running *running, uint32_t pid, struct error *error);
bool running_init_at_once(struct running *running, uint32_t pid, struct error *error);
void running_deinit(struct running *running);

/* Returns `options`, with the process's own root and program to look in. They point into both. */
struct symbolizer_options running_symbols(const struct running *running,
                                          struct symbolizer_options options);

/* Whether `word` is a pid: nothing but digits. */
bool running_parse_pid(const char *word, uint32_t *pid);

/* /proc/PID/root if the process has other mounts or another root, or NULL. For g_free(). */
char *running_other_root(uint32_t pid);

/* A name for the process's program that can start a file's name. For g_free(). */
char *running_program_name(uint32_t pid);

/* PROGRAM.PID.DATE-TIME.heap, or a name like it that no file has. For g_free(). */
char *running_snapshot_name(uint32_t pid);

#endif
