/* Runs one of heapledger's own programs and waits for it, unrecorded and unseen by the process: it
 * gets no SIGCHLD, has nothing to reap, and its heap is not used. Call after loaded_init(). */
#ifndef RECORDER_API_TOOL_H
#define RECORDER_API_TOOL_H

/* arguments[0] is relative to the folder above the recorder's. `input` becomes standard input,
 * unless it is negative. Returns zero, EIO if the program failed, or why it could not be run. */
int tool_run(const char *const *arguments, int input);

#endif
