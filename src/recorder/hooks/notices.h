/* dlclose, pthread_create and pthread_setname_np, which libc itself has only from glibc 2.34 on. */
#ifndef RECORDER_HOOKS_NOTICES_H
#define RECORDER_HOOKS_NOTICES_H

#include "recorder/loader/redirect.h"

/* Adds hooks for those whose library is loaded. */
void notices_redirect(struct redirections *list);

#endif
