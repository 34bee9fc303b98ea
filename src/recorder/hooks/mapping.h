/* mmap, its relatives and the program break. glibc's own uses of them do not come through here. */
#ifndef RECORDER_HOOKS_MAPPING_H
#define RECORDER_HOOKS_MAPPING_H

#include "recorder/loader/redirect.h"

/* Adds __sbrk, by which tcmalloc gets its memory. */
void mapping_redirect(struct redirections *list);

#endif
