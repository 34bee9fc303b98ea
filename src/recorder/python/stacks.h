/* Finds the site that joins a native stack with the calling thread's Python stack. */
#ifndef RECORDER_PYTHON_STACKS_H
#define RECORDER_PYTHON_STACKS_H

#include "recorder/lifecycle/thread.h"
#include "recorder/python/interpreter.h"

/* Whether a Python stack may stand behind a native one. Only then is the interpreter asked, so
 * its module is still loaded and the thread's state in it alive. */
bool python_stands_behind(const struct trail *trail);

/* `native` is from sites_intern_native(). Both it and the site are numbered as the shadow does.
 * Returns zero if the site cannot be stored, or is new under a full load. */
uint32_t python_site(struct thread *thread, uint32_t native, unsigned call);

/* After that has failed: the same for the innermost `kept` Python frames, under a marker. */
uint32_t python_cut_site(struct thread *thread, uint32_t native, unsigned call, uint32_t kept);

#endif
