/* Shortens demangled C++ and Rust names for a reader. Any bytes are accepted. */
#ifndef ANALYSIS_STACKS_NAMES_H
#define ANALYSIS_STACKS_NAMES_H

#include <glib.h>

/* Sets `out` to `name` without its parameters, qualifiers or ABI tags, and with "<…>" for long
 * template arguments. Rust's `<Type as Trait>::f` becomes `Type::f`. */
void name_shorten(GString *out, const char *name);

/* The same, with no template arguments at all: what patterns are matched against. */
void name_strip(GString *out, const char *name);

/* Sets `out` to a type's name. A long one has "<…>" for its innermost template arguments. */
void name_shorten_type(GString *out, const char *type);

/* "Session" and "buffer" make "Session.buffer". Accepts NULL. */
void name_append_member(GString *out, const char *member);

/* Cuts a library function's stripped name down to what its users call it: "std::vector::push_back",
 * "HashMap::entry". */
void name_familiar(GString *stripped);

#endif
