/* Stands between CPython and its allocators for objects, which stay in place. */
#ifndef RECORDER_HOOKS_PYTHON_H
#define RECORDER_HOOKS_PYTHON_H

#include <stdint.h>

/* Call muted, once the process has its image. An interpreter that comes later is hooked then. */
void python_hook(void);

/* Call after each mmap. A sampled or paused recording may see no other call of an interpreter that
 * was loaded late or started anew. */
void python_note_mapping(uintptr_t caller);

/* A hook that the program has put another on top of stays, and passes its calls on. */
void python_unhook(void);

#endif
