/* Tells a slip of the fingers from another word. */
#ifndef BASE_SPELLING_H
#define BASE_SPELLING_H

#include <stdbool.h>

/* Whether one letter added, dropped, changed or swapped with the next, and case, is all that
 * parts them. */
bool spelling_is_near(const char *typed, const char *word);

#endif
