/* One quick pass over a module's names, which tells whether it may hold an allocator. */
#ifndef PLAN_ALLOCATORS_SURVEY_H
#define PLAN_ALLOCATORS_SURVEY_H

#include "plan/allocators/families.h"
#include "plan/code/module_code.h"

/* Few, since each may cost a pass over the code. */
enum { SURVEY_MOST_PREFIXES = 8 };

struct survey {
    GPtrArray *prefixes[PREFIXED_FAMILY_COUNT]; /* What precedes each family's markers. */
    GPtrArray *private_prefixes;                /* Of jemalloc's internal functions. */
    bool has_malloc;                            /* One that no loader's binding leads through. */
};

/* Returns whether a search is worth while. Either way, the survey must be released. */
bool survey_init(struct survey *survey, const struct module_code *code);
void survey_deinit(struct survey *survey);

#endif
