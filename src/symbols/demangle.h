/* Turns a linker's symbol into the one name by which people know the function. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <glib.h>
#include <stdbool.h>

/* Whether it looks like a C++ or Rust symbol. */
bool symbol_is_mangled(const char *symbol);

/* Sets `name` to the symbol without its version, clone suffixes, return type and Rust hash.
 * A symbol that is malformed, or beyond 16 KiB (64 KiB demangled), stays mangled. */
void symbol_demangle(const char *symbol, GString *name);

/* As the sanitizers print it: with any return type, Rust hash, or suffix of a C function. */
void symbol_demangle_whole(const char *symbol, GString *name);

#endif
