/* Ends the process with a message and a chosen status when memory runs out, on any thread.
 *
 * GLib, libiberty and elfutils cannot return such a failure: they trap, abort or exit. So files are
 * written such that the process may end anywhere, and this only makes the ending a clear one.
 */
#ifndef BASE_OUT_OF_MEMORY_H
#define BASE_OUT_OF_MEMORY_H

/* Call it before any thread starts. `command` heads the message, and must last. */
void out_of_memory_init(const char *command, int status);

/* Call it when main() is about to return a status of its own. */
void out_of_memory_deinit(void);

/* Has the message say that the recording stays in this folder, or not if it is NULL. */
void out_of_memory_set_folder(const char *folder);

/* Has `action` run before the message is printed, unless it is NULL. It must not allocate, and if
 * it does not return, the message and the status are its duty. */
void out_of_memory_set_action(void (*action)(const char *message));

_Noreturn void out_of_memory(void);

#endif
