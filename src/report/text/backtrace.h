/* A stack on one line: "grow vec.c:12 ← main main.c:7". */
#ifndef REPORT_TEXT_BACKTRACE_H
#define REPORT_TEXT_BACKTRACE_H

#include "analysis/stacks/paths.h"

/* Starts at the code that answers for the call, and adds at most `depth` callers. The text is safe
 * for a terminal, and empty without a stack. g_free() it. */
char *backtrace_text(struct paths *paths, struct stack_id stack, size_t depth);

#endif
