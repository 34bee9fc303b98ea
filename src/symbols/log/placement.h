/* Readies a profile that was read from a log for symbolizer_resolve().
 *
 * Each module whose file is found takes that file's path and identity, and its frames take the
 * file's addresses. The other frames keep the logged names, which are demangled.
 */
#ifndef SYMBOLS_LOG_PLACEMENT_H
#define SYMBOLS_LOG_PLACEMENT_H

#include "base/error.h"
#include "symbols/symbolizer.h"

/* Fails only if one of the options' `executables` is no ELF file. */
bool log_place_modules(struct profile *profile, const struct symbolizer_options *options,
                       struct error *error);

#endif
