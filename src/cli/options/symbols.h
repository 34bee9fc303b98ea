/* The options that say where symbols are found, for every command that looks them up. */
#ifndef CLI_OPTIONS_SYMBOLS_H
#define CLI_OPTIONS_SYMBOLS_H

#include "cli/options/arguments.h"
#include "symbols/symbolizer.h"

/* `options` starts as zeros, and then points into argv. */
void symbol_options_add(struct arguments *arguments, struct symbolizer_options *options,
                        bool reads_logs);
void symbol_options_deinit(struct symbolizer_options *options);

#endif
