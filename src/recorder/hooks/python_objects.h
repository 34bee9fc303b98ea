/* Books the calls of CPython's allocators for objects. Reach them by a tail call, with the GIL
 * held. Each passes its call on to `next`. */
#ifndef RECORDER_HOOKS_PYTHON_OBJECTS_H
#define RECORDER_HOOKS_PYTHON_OBJECTS_H

#include "recorder/python/interpreter.h"

void *python_malloc(const struct python_allocator *next, size_t size);
void *python_calloc(const struct python_allocator *next, size_t count, size_t size);
void *python_realloc(const struct python_allocator *next, void *old, size_t size);
void python_free(const struct python_allocator *next, void *block);

#endif
