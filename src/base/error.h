/* The tool's one error type. A fallible function returns bool and fills in a message that names
 * the file, the cause and any remedy; only the command line prints it. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Returns false, so that failing takes one statement. */
__attribute__((format(printf, 2, 3))) bool error_set(struct error *error, const char *format, ...);

/* Prints the message, if there is one, safely and after the name of `command`. */
void error_print(const struct error *error, const char *command);

#endif
