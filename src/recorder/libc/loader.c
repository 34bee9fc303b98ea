#include "recorder/libc/libc.h"

#include <sys/auxv.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the loaders' names
extern void *__libc_stack_end;
/* musl's counterpart of _r_debug. */
extern __attribute__((weak)) struct r_debug *_dl_debug_addr;
// NOLINTEND(bugprone-reserved-identifier)

bool libc_is_musl(void)
{
    return &_dl_debug_addr != NULL;
}

static const struct r_debug *debugger_interface(void)
{
    return libc_is_musl() ? _dl_debug_addr : &_r_debug;
}

const struct link_map *libc_first_module(void)
{
    return debugger_interface()->r_map;
}

uintptr_t libc_loader_base(void)
{
    return debugger_interface()->r_ldbase;
}

const Elf64_Phdr *libc_program_headers(size_t *count)
{
    /* Run as a program, musl's loader leaves its own in the auxiliary vector. */
    const struct {
        struct link_map link;
        const Elf64_Phdr *headers;
        int count;
    } *module = (const void *)libc_first_module();
    bool asks_musl = libc_is_musl() && !getauxval(AT_BASE);
    *count = asks_musl ? (size_t)module->count : getauxval(AT_PHNUM);
    return asks_musl ? module->headers : (const Elf64_Phdr *)getauxval(AT_PHDR);
}

/* Below the kernel's random bytes lie the auxiliary vector, two arrays of pointers, and argc. */
static uintptr_t *find_initial_stack(void)
{
    enum { LAST_KEY = 255, MOST_ARGUMENTS = 1 << 28 };
    uintptr_t random = getauxval(AT_RANDOM);
    uintptr_t *word = (uintptr_t *)(random & -sizeof *word) - 2;
    while (word[0] != AT_RANDOM || word[1] != random)
        word--;
    while (word[-2] && word[-2] <= LAST_KEY)
        word -= 2;
    do
        word--;
    while (*word ? *word > MOST_ARGUMENTS : word + 2 != (uintptr_t *)environ);
    return word;
}

uintptr_t *libc_initial_stack(void)
{
    static uintptr_t *found;
    if (!found)
        found = libc_is_musl() ? find_initial_stack() : __libc_stack_end;
    return found;
}
