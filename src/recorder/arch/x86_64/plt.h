/* Undoes glibc.cpu.plt_rewrite, with which the loader turns the PLT entries of a module that was
 * linked with -z mark-plt into direct jumps.
 */
#ifndef RECORDER_PLT_H
#define RECORDER_PLT_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { PLT_ENTRY_SIZE = 16, PLT_ENDBR_SIZE = 4 };

/* The start of a relocation's PLT entry, or zero if the linker has not marked it. */
static inline uintptr_t plt_marked_entry(const Elf64_Rela *relocation, uintptr_t bias)
{
    bool marked = ELF64_R_TYPE(relocation->r_info) == R_X86_64_JUMP_SLOT && relocation->r_addend;
    return marked ? (bias + relocation->r_addend) & -(uintptr_t)PLT_ENTRY_SIZE : 0;
}

/* Where the entry jumps straight to `target`, or zero. */
static inline uintptr_t plt_direct_jump(uintptr_t entry, uintptr_t target)
{
    const uint8_t *code = (const uint8_t *)entry;
    if (memcmp(code, "\xf3\x0f\x1e\xfa", PLT_ENDBR_SIZE) == 0)
        code += PLT_ENDBR_SIZE;
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    bool is_jmp = code[0] == 0xe9 && (uintptr_t)code + 5 + distance == target;
    bool is_jmpabs =
        memcmp(code, "\xd5\x00\xa1", 3) == 0 && memcmp(code + 3, &target, sizeof target) == 0;
    return is_jmp || is_jmpabs ? (uintptr_t)code : 0;
}

/* Writes jmp *slot(%rip). It is one store within a cache line, so that a running thread meets
 * either jump whole. */
static inline void plt_jump_through(uintptr_t jump, const uintptr_t *slot)
{
    uint64_t distance = (uint32_t)((uintptr_t)slot - (jump + 6));
    uint64_t code = 0x25ff | distance << 16 | UINT64_C(0xcccc) << 48;
    __asm__ volatile("movq %1, (%0)" : : "r"(jump), "r"(code) : "memory");
}

#endif
