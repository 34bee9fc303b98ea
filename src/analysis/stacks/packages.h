/* Finds the installed package or the part of a standard library that a file belongs to. */
#ifndef ANALYSIS_STACKS_PACKAGES_H
#define ANALYSIS_STACKS_PACKAGES_H

#include <stdbool.h>

struct package {
    const char *name; /* Within the path, and not ended. NULL if the file is in none. */
    int length;
    bool standard;
};

/* For a source file or an extension module, under any prefix. */
struct package package_of_python_file(const char *path);
struct package package_of_javascript_file(const char *path);

/* Where ".../lib/python3.11/..." has its "/lib", or NULL. */
const char *package_prefix_end(const char *path);

#endif
