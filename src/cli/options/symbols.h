/* The options that say where symbols are found, for every command that looks them up. */
#ifndef CLI_OPTIONS_SYMBOLS_H
#define CLI_OPTIONS_SYMBOLS_H

#include "symbols/symbolizer.h"

#include <argp.h>

/* A child parser. Its input is a zeroed struct symbolizer_options, which then points into argv. */
extern const struct argp symbol_options_argp;
/* The same for a command that records, and so reads no log. */
extern const struct argp recording_symbol_options_argp;

/* A log has one process, so the first --pid also says which one to ask. Accepts NULL. */
void symbol_options_set_pids(struct symbolizer_options *options, char *const *pids);

void symbol_options_deinit(struct symbolizer_options *options);

#endif
