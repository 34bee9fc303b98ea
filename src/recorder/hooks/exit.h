#ifndef RECORDER_HOOKS_EXIT_H
#define RECORDER_HOOKS_EXIT_H

#include "recorder/loader/redirect.h"

/* Adds what a scan at exit needs beyond the exported hooks. */
void exit_redirect(struct redirections *list);

#endif
