/* What the checking build's two oracles share. */
#ifndef RECORDER_ACCOUNTING_CHECK_H
#define RECORDER_ACCOUNTING_CHECK_H

#include <stdint.h>

struct check_count {
    const char *name;
    uint64_t value;
};

/* Prints three counts as one line on standard error. */
void check_print(const struct check_count counts[static 3]);

#endif
