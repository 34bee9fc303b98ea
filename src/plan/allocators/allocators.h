/* Finds the allocators that are built into a module. */
#ifndef PLAN_ALLOCATORS_ALLOCATORS_H
#define PLAN_ALLOCATORS_ALLOCATORS_H

#include "plan/allocators/allocator.h"

/* Returns an array of `struct allocator *`, traced and checked for bypasses, which must not outlive
 * `code`. A module with none costs one pass over its names. These have none: libc and the loader,
 * a sanitizer's runtime, and CPython, as far as its mimalloc goes. */
GPtrArray *allocators_find(struct module_code *code);

#endif
