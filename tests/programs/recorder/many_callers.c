/* Allocates from more return addresses than a thread keeps rules for. */
#include "recorder/scenario.h"

/* Calls `function` from each of 140,000 places. */
void call_from_everywhere(void (*function)(void));

#ifdef __x86_64__
#define ENTER "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset rbx, -16\n mov %rdi, %rbx\n"
#define CALL "call *%rbx\n"
#define RETURN "pop %rbx\n ret\n"
#else
#define ENTER                                                                                      \
    "stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x19, -16\n"                   \
    ".cfi_offset x30, -8\n mov x19, x0\n"
#define CALL "blr x19\n"
#define RETURN "ldp x19, x30, [sp], 16\n ret\n"
#endif

__asm__(".text\n .p2align 4\n .globl call_from_everywhere\n"
        ".type call_from_everywhere, %function\n call_from_everywhere:\n .cfi_startproc\n" ENTER
        ".rept 140000\n" CALL ".endr\n" RETURN
        ".cfi_endproc\n .size call_from_everywhere, . - call_from_everywhere\n");

static FRAME void callback(void)
{
    keep(1);
}

SCENARIO(twice)
{
    for (size_t round = 0; round < opaque(2); round++)
        call_from_everywhere(callback);
}

static FRAME void left(void)
{
    keep(2);
}

static FRAME void right(void)
{
    keep(3);
}

/* Each stretch of two stacks outlasts the rest that the stretch of rare ones brings on. */
SCENARIO(rare_and_usual)
{
    for (size_t round = 0; round < opaque(2); round++) {
        for (size_t i = 0; i < opaque(20000); i++) {
            left();
            right();
        }
        if (round == 0)
            call_from_everywhere(callback);
    }
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}
