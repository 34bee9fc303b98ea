/* AddressSanitizer stops a program unless its library comes first, in case another malloc hides
 * its own. The recorder's calls it, and this is how a program tells the sanitizer not to look. */
#include "recorder/support/compiler.h"

EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
