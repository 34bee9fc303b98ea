/* The one mtrace log that a process may have open. Any thread may call in, after startup().
 *
 * The caller keeps the hooks installed while the log is open, with recording_hook().
 * A forked child has none, whatever its parent had.
 */
#ifndef RECORDER_EVENTS_MTRACE_LOG_H
#define RECORDER_EVENTS_MTRACE_LOG_H

#include "recorder/events/log_file.h"

/* Opens the file with log_file_open(), whose result it returns. It must not allocate. */
typedef int mtrace_log_opener(struct log_file *file, const char *name);

/* Both return zero or an errno value, as hl_recorder_open_log() and its partner do. */
int mtrace_log_open(const char *path);
int mtrace_log_close(void);

/* Opens a log that cannot be closed, and has each forked child that allocates open its own. */
int mtrace_log_open_permanent(mtrace_log_opener *opener, const char *name);

/* Before exec or _exit: from now on the log is whole after each call. Returns false if the process
 * has none, as a vfork child has not. */
bool mtrace_log_prepare_to_end(void);
/* After an exec that failed. */
void mtrace_log_carry_on(void);

#endif
