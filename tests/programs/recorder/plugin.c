/* A library for libraries.c. Builds differ in the NAME and the ROOM of one frame, and in nothing
 * that moves their code. */
#include "recorder/scenario.h"

#include <dlfcn.h>

#ifndef NAME
#define NAME in_first
#define ROOM 200
#endif

static FRAME void NAME(size_t size)
{
    char room[ROOM];
    used(room);
    keep(size);
}

void enter(size_t size)
{
    for (size_t round = 0; round < opaque(5); round++)
        NAME(size);
}

void release(void *block)
{
    free(block);
}

void *open_from_here(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

#ifndef QUIET
__attribute__((constructor)) static FRAME void on_load(void)
{
    keep(13);
}
#endif

static FRAME void chosen(void)
{
}

/* The loader calls it at the first call of `indirect`. */
__attribute__((used)) static FRAME void (*resolver(void))(void)
{
    keep(21);
    return chosen;
}

void indirect(void) __attribute__((ifunc("resolver")));
