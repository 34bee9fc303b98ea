#include "recorder/libc/libc.h"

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

uintptr_t *libc_initial_stack(void)
{
    return __libc_stack_end;
}
