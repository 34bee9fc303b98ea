/* Tells whether a symbol is the function that the user has named. */
#ifndef PLAN_NAMED_NAMES_H
#define PLAN_NAMED_NAMES_H

#include <stdbool.h>

struct typed_name {
    const char *text;
    char *plain; /* Without spaces and what else people leave out. */
    char *stem;  /* A word that any symbol of this name holds. */
};

/* `text` must outlive it. */
void typed_name_init(struct typed_name *name, const char *text);
void typed_name_deinit(struct typed_name *name);

/* It may be the linker's name, or the demangled one with or without template arguments. One that
 * has a scope may lack the outer ones: Pool::get is app::Pool::get. The compiler's copies of the
 * function match too. */
bool typed_name_matches(const struct typed_name *name, const char *symbol);

/* Whether, for all that its symbol says, it takes an object and then as many arguments or more. */
bool symbol_may_be_method(const char *symbol, unsigned argument_count);

#endif
