/* Finds in a static executable what the recorder would otherwise learn from the loader. */
#ifndef PLAN_LINKED_LIBC_H
#define PLAN_LINKED_LIBC_H

#include "ledger/boot_layout.h"
#include "ledger/coverage_layout.h"
#include "symbols/file_search.h"

/* `libc` is of use only if there is no obstacle. */
enum ledger_obstacle linked_libc_describe(struct boot_libc *libc, const struct module *module,
                                          const struct symbolizer_options *options);

#endif
