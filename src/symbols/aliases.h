/* The other names of the functions on leaks' stacks, for suppressions written for LeakSanitizer.
 *
 * Its symbolizers each pick another of an address's symbols, and keep return types. Only leaks are
 * ever suppressed, so no other frame pays for these names.
 */
#ifndef SYMBOLS_ALIASES_H
#define SYMBOLS_ALIASES_H

#include "profile/profile.h"
#include "symbols/debug_info.h"

/* Returns, by frame id and for g_free(), whether a leak's stack has the frame. */
bool *aliases_wanted(const struct profile *profile);

/* Sets those of a frame that has its locations. `debug` may be NULL. */
void aliases_find(struct profile *profile, struct frame *frame, struct symbol_table *symbols,
                  struct debug_info *debug);

#endif
