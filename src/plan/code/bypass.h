/* Finds code that does an entry point's work without passing its entry, which a patch would miss.
 */
#ifndef PLAN_CODE_BYPASS_H
#define PLAN_CODE_BYPASS_H

#include "plan/code/module_code.h"

struct bypass {
    struct function *outsider; /* It has a copy of `entry`, or calls one. */
    const struct function *entry;
    bool is_inlined; /* Otherwise `entry` is the clone or the slow path that it calls. */
};

/* These append to an array of `struct bypass`, and report no function in the set `inside`. */

/* Callers of the entries' clones (.constprop, .isra, .part), and of the set `slow_paths`, which
 * only entries should call and which may be NULL. It reads the code only if there are any. */
void bypass_find_calls(struct module_code *code, GHashTable *entries, GHashTable *slow_paths,
                       GHashTable *inside, GArray *found);

/* Functions into which entries were inlined. DWARF tells, where it describes the entry. Otherwise
 * they are those that read and write every variable that an entry reads and writes. */
void bypass_find_inlined(struct module_code *code, GHashTable *entries, GHashTable *inside,
                         bool is_thorough, GArray *found);

#endif
