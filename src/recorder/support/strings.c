/* Before glibc 2.34, dlsym() allocates, so the recorder starts while AddressSanitizer is still
 * looking up libc's functions. Its stand-ins for these would then call a null pointer. */
#include "recorder/support/compiler.h"

#include <stdbool.h>
#include <string.h>

static size_t length_of_run(const char *text, const char *set, bool inside)
{
    size_t length = 0;
    while (text[length] && (strchr(set, text[length]) != NULL) == inside)
        length++;
    return length;
}

INTERNAL size_t strspn(const char *text, const char *set)
{
    return length_of_run(text, set, true);
}

INTERNAL size_t strcspn(const char *text, const char *set)
{
    return length_of_run(text, set, false);
}

INTERNAL char *(strpbrk)(const char *text, const char *set)
{
    text += length_of_run(text, set, false);
    return *text ? (char *)text : NULL;
}

INTERNAL size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}
