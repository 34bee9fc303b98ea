/* Turns a type's whole name, from DWARF or the demangler, into the one that a programmer writes. */
#ifndef SYMBOLS_TYPES_SHORT_NAME_H
#define SYMBOLS_TYPES_SHORT_NAME_H

/* Without inline namespaces, default template arguments, or the paths of Rust's own types. Every
 * compiler's spelling gives the same. For g_free(). */
char *short_name_of(const char *name);

/* The first template argument in a name, for g_free(); or NULL. */
char *short_name_argument(const char *name);

#endif
