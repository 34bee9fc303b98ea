/* All that is known of one module's addresses. Each is looked up once, and remembered. */
#ifndef SYMBOLS_MODULE_INDEX_H
#define SYMBOLS_MODULE_INDEX_H

#include "profile/profile.h"
#include "symbols/options.h"

struct module_index;

/* Only finds the files, which is cheap. Keeps no pointer to its arguments. */
struct module_index *module_index_create(const struct module *module,
                                         const struct symbolizer_options *options);
void module_index_destroy(struct module_index *index);

enum module_symbols module_index_level(struct module_index *index);

/* A debug file that was passed over for being of another build, if none fitted. */
const char *module_index_other_build(const struct module_index *index);

/* Returns `count` locations, innermost first, that last until the next call. Their texts last as
 * long as the index. */
const struct location *module_index_find(struct module_index *index, uint64_t return_address,
                                         uint32_t *count);

/* See aliases.h. */
void module_index_add_aliases(struct module_index *index, struct profile *profile,
                              struct frame *frame);

#endif
