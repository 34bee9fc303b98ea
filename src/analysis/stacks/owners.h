/* Says whose code a step is, in a program that runs Python, JavaScript or Java: a "script".
 *
 * It goes by names and paths alone, so a recording reads the same on any machine.
 */
#ifndef ANALYSIS_STACKS_OWNERS_H
#define ANALYSIS_STACKS_OWNERS_H

#include "profile/profile.h"

enum owner {
    /* Native code. */
    OWNER_UNKNOWN,     /* It is installed, or has no lines. */
    OWNER_USER_NATIVE, /* Neither. */
    OWNER_MACHINE,     /* Node's or Java's, and code that was generated and is no script's. */
    OWNER_EXTENSION,   /* A package's or the standard library's. */
    OWNER_INTERPRETER,
    OWNER_INTERPRETER_MAIN, /* Its callers only start the `python` command. */
    OWNER_INTERPRETER_START,
    OWNER_INTERPRETER_END,
    /* Scripts. */
    OWNER_GLUE,   /* A console script's launcher, a comprehension, or a dataclass's `__init__`. */
    OWNER_IMPORT, /* importlib. */
    OWNER_STANDARD,
    OWNER_PACKAGE,
    OWNER_STRING, /* Compiled from a string: the user's `python -c`, or a library's `exec`. */
    OWNER_USER,
};

static inline bool owner_is_script(enum owner owner)
{
    return owner >= OWNER_GLUE;
}

/* Its strings last as long as the table that made it. */
struct ownership {
    enum owner owner;
    const char *package; /* "numpy", or NULL. */
    const char *name;    /* What to call a script's function: "load", "numpy.ones". */
};

struct owners;

/* NULL if the profile has no scripts. */
struct owners *owners_create(const struct profile *profile);
void owners_destroy(struct owners *owners);

struct ownership owners_find(struct owners *owners, const struct frame *frame,
                             const struct location *location);

enum machine { MACHINE_NONE, MACHINE_NODE, MACHINE_JAVA };

enum machine machine_of_module(const struct module *module);

#endif
