/* What debug information says of a function's parameters and result, as far as a call's registers
 * and stack depend on it. */
#ifndef PLAN_NAMED_PROTOTYPE_H
#define PLAN_NAMED_PROTOTYPE_H

#include "plan/named/declaration.h"
#include "symbols/file_search.h"

enum value_kind {
    VALUE_NONE,
    VALUE_INTEGER,
    VALUE_POINTER,
    VALUE_FLOAT,
    VALUE_OTHER, /* Such as a struct, whose members decide where it goes. */
};

struct value_type {
    enum value_kind kind;
    uint32_t bytes; /* Zero if unknown. */
};

/* Zeroed, it says that nothing is known. */
struct prototype {
    bool is_known;
    bool is_method; /* Its first parameter is `this`. */
    bool is_variadic;
    bool is_changed; /* The compiler has given it another calling convention. */
    bool is_c;
    struct value_type result;
    uint32_t parameter_count;
    uint32_t kept_count;      /* So many of the first are surely still passed. */
    uint64_t parameter_bytes; /* No more than this lies on the stack. */
    struct value_type parameters[MOST_NAMED_ARGUMENTS + 1]; /* The first few. */
};

/* Of the function that starts at `address`. */
void prototype_find(struct prototype *prototype, const struct module_files *files,
                    uint64_t address);

#endif
