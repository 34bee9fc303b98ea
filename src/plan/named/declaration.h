/* The allocators that the user names with --allocator, as in 'pool_get(size),pool_put(block)'.
 * docs/api.md has the syntax.
 */
#ifndef PLAN_NAMED_DECLARATION_H
#define PLAN_NAMED_DECLARATION_H

#include "base/error.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

enum { MOST_NAMED_ALLOCATORS = 32, MOST_NAMED_FUNCTIONS = 32, MOST_NAMED_ARGUMENTS = 32 };

enum argument_role {
    ARGUMENT_POOL,
    ARGUMENT_BLOCK,
    ARGUMENT_SIZE,
    ARGUMENT_COUNT,
    ARGUMENT_OTHER,
    ARGUMENT_FLOAT,
    ARGUMENT_THIS,
};

struct named_function {
    char *name;
    bool is_static;      /* The user says that it takes no `this`. */
    uint64_t fixed_size; /* Zero if it has none. */
    uint32_t argument_count;
    enum argument_role arguments[MOST_NAMED_ARGUMENTS];
    atomic_bool was_found; /* In some module of the run. */
};

struct named_allocator {
    char *name;
    uint32_t function_count;
    struct named_function functions[MOST_NAMED_FUNCTIONS];
};

/* Appends a struct named_allocator to `*allocators`, which it creates if that is NULL. */
bool named_allocators_add(GPtrArray **allocators, const char *text, struct error *error);

bool named_function_has(const struct named_function *function, enum argument_role role);
bool named_function_allocates(const struct named_function *function);

/* Whether it is told the pool. A method may be, without the user's saying so. */
bool named_function_is_of_a_pool(const struct named_function *function);
bool named_function_may_be_of_a_pool(const struct named_function *function);

#endif
