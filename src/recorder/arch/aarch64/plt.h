/* The loader rewrites no PLT entry on this CPU. See x86_64/plt.h. */
#ifndef RECORDER_PLT_H
#define RECORDER_PLT_H

#include <elf.h>
#include <stdint.h>

static inline uintptr_t plt_marked_entry(const Elf64_Rela *relocation, uintptr_t bias)
{
    (void)relocation;
    (void)bias;
    return 0;
}

static inline uintptr_t plt_direct_jump(uintptr_t entry, uintptr_t target)
{
    (void)entry;
    (void)target;
    return 0;
}

static inline void plt_jump_through(uintptr_t jump, const uintptr_t *slot)
{
    (void)jump;
    (void)slot;
}

#endif
