#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

void error_print(const struct error *error, const char *command)
{
    g_autofree char *message = text_safe(error->message);
    if (*message)
        fprintf(stderr, "%s: %s\n", command, message);
}
