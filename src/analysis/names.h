/* Shortens demangled C++ and Rust names for a reader. Any bytes are accepted. */
#ifndef ANALYSIS_NAMES_H
#define ANALYSIS_NAMES_H

#include <glib.h>

/* Sets `out` to `name` without its return type, parameters, qualifiers, ABI tags, clone suffix or
 * hash, and with "<…>" for long template arguments. Rust's `<Type as Trait>::f` is `Type::f`. */
void name_shorten(GString *out, const char *name);

/* The same, with no template arguments at all: what patterns are matched against. */
void name_strip(GString *out, const char *name);

#endif
