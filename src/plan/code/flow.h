/* Where control goes from a function, and which functions call which.
 *
 * A set of functions is a GHashTable of `struct function *`. Only direct calls and jumps count.
 */
#ifndef PLAN_CODE_FLOW_H
#define PLAN_CODE_FLOW_H

#include "plan/code/module_code.h"

enum link_kind { LINK_CALL, LINK_JUMP, LINK_READ, LINK_WRITE, LINK_ADDRESS };

struct link {
    uint64_t address;
    enum link_kind kind;
};

struct flow {
    bool calls;          /* It is no leaf, though a tail call does not count. */
    bool calls_unknown;  /* Through a pointer or the PLT. */
    bool has_jump_table; /* Or some other jump through a register. */
    bool is_uncertain;   /* Part of it could not be decoded, so some links are guesses. */
    size_t count;
    struct link links[]; /* Its jumps within itself too. */
};

/* Decodes the function, once. */
const struct flow *flow_of(struct module_code *code, struct function *function);

/* The other function that the link calls or jumps into, or NULL. */
struct function *flow_callee(struct module_code *code, const struct function *from,
                             const struct link *link);

bool flow_has_link(struct module_code *code, struct function *function, uint64_t address,
                   enum link_kind kind);
bool flow_calls_any(struct module_code *code, struct function *function, GHashTable *set);

GHashTable *function_set_create(void);

/* Several times what any allocator has. An error path may lead on into all of a large program. */
enum { FLOW_MOST_REACHED = 8192 };

/* Adds the function, and all that it reaches without entering `barred`, which may be NULL. What
 * is in the set already is not followed again, and a full set keeps the nearest. */
void flow_reach(struct module_code *code, struct function *from, GHashTable *barred,
                GHashTable *set);

/* The function that this one at once jumps to, or NULL. */
struct function *flow_forwards_to(struct module_code *code, const struct function *function);

struct call {
    struct function *caller, *callee;
};

/* Every call or jump from elsewhere to the start of a function in the set, as `struct call`. The
 * first search looks through all the module's code without decoding it, so on x86-64 a rare call
 * may be a coincidence of bytes. */
GArray *flow_find_calls(struct module_code *code, GHashTable *callees);

/* Decodes the caller to tell. */
bool flow_confirms(struct module_code *code, struct call call);

#endif
