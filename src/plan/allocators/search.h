/* What the steps of allocators_find() share. */
#ifndef PLAN_ALLOCATORS_SEARCH_H
#define PLAN_ALLOCATORS_SEARCH_H

#include "plan/allocators/allocator.h"
#include "plan/allocators/survey.h"

struct search {
    struct module_code *code;
    struct survey survey;
    GPtrArray *found;     /* struct allocator * */
    GHashTable *standard; /* The functions with libc's or C++'s names, and their cold parts. */
};

struct function *search_find(const struct search *search, const char *prefix, const char *name);

/* The allocator that has been found to have this entry, or NULL. */
struct allocator *search_owner(const struct search *search, const struct function *function);

/* Gives the allocator those of a table's entry points that exist and are no other's. */
void search_add_entries(const struct search *search, struct allocator *allocator,
                        const struct entry_point *rows, const char *prefix);

/* Gives it the functions and the slow paths that its family's names show. */
void search_add_internals(const struct search *search, struct allocator *allocator);

bool search_finds_message(const struct search *search, const struct family *family);

/* The set of all the allocators' entries, less those of `except`, which may be NULL. */
GHashTable *search_list_entries(const GPtrArray *allocators, const struct allocator *except);

#endif
