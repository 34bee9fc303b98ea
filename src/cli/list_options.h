/* The options that shape a list of stacks, for the commands that compare or judge recordings. */
#ifndef CLI_LIST_OPTIONS_H
#define CLI_LIST_OPTIONS_H

#include "base/error.h"
#include "report/report.h"

#include <argp.h>

struct list_options {
    struct report_options report; /* g_free() its wrappers. */
    struct error *error;          /* Set by the command, before parsing. */
};

/* A child parser, whose input is a struct list_options. */
extern const struct argp list_options_argp;

#endif
