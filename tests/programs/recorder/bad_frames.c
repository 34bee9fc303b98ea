/* Frames whose call frame information is missing or wrong. */
#include "recorder/scenario.h"

#include <sys/mman.h>

/* Each calls `function` with the frame pointer set to `value`, except the first, which keeps a
 * true one. */
typedef void caller(void (*function)(void), uintptr_t value);
caller without_cfi, without_frame_pointer, claims_frame_pointer, claims_huge_frame, claims_no_frame;
extern const char generated_end[];

#ifdef __x86_64__
#define ENTER "push %rbp\n"
#define TRUE_FP "mov %rsp, %rbp\n"
#define FALSE_FP "mov %rsi, %rbp\n"
#define CALL_AND_RETURN "call *%rdi\n pop %rbp\n ret\n"
#define CFA_FROM_FP ".cfi_def_cfa rbp, 16\n .cfi_offset rbp, -16\n"
#else
#define ENTER "hint 34\n" /* bti c */ "stp x29, x30, [sp, -16]!\n"
#define TRUE_FP "mov x29, sp\n"
#define FALSE_FP "mov x29, x1\n"
#define CALL_AND_RETURN "blr x0\n ldp x29, x30, [sp], 16\n ret\n"
#define CFA_FROM_FP ".cfi_def_cfa x29, 16\n .cfi_offset x29, -16\n .cfi_offset x30, -8\n"
#endif

#define FUNCTION(name, body)                                                                       \
    __asm__(".text\n .p2align 4\n .globl " #name "\n .type " #name ", %function\n" #name           \
            ":\n" body ".size " #name ", . - " #name "\n")
#define WITH_CFI(claim) ".cfi_startproc\n" ENTER FALSE_FP claim CALL_AND_RETURN ".cfi_endproc\n"

FUNCTION(without_cfi, ENTER TRUE_FP CALL_AND_RETURN);
FUNCTION(without_frame_pointer,
         ENTER FALSE_FP CALL_AND_RETURN ".globl generated_end\n generated_end:\n");
FUNCTION(claims_frame_pointer, WITH_CFI(CFA_FROM_FP));
FUNCTION(claims_huge_frame, WITH_CFI(".cfi_def_cfa_offset 0x7ffffff0\n"));
FUNCTION(claims_no_frame, WITH_CFI(".cfi_def_cfa_offset 0\n"));

enum { ROUNDS = 10, PAGE = 64 << 10 };

static FRAME void callback(void)
{
    keep(1);
}

static char *map_page(int protection)
{
    char *page = mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    return page;
}

SCENARIO(missing_cfi)
{
    for (size_t round = 0; round < opaque(ROUNDS); round++)
        without_cfi(callback, 0);
}

/* Ten values, ROUNDS times each. The data page loses its access halfway. */
static FRAME void *try_values(void *function)
{
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)claims_frame_pointer + 8};
    uintptr_t junk[2] = {0x1234, 0x4141414141414141};
    char *data = map_page(PROT_READ);
    uintptr_t values[] = {0,
                          1,
                          -16UL,
                          1UL << 46,
                          (uintptr_t)map_page(PROT_NONE),
                          (uintptr_t)loop,
                          (uintptr_t)junk,
                          (uintptr_t)junk + 3,
                          (uintptr_t)callback & -16UL,
                          (uintptr_t)data};
    for (size_t i = 0; i < opaque(COUNT(values) * ROUNDS); i++) {
        if (i == COUNT(values) * ROUNDS - ROUNDS / 2)
            mprotect(data, PAGE, PROT_NONE);
        ((caller *)function)(callback, values[i / ROUNDS]);
    }
    return NULL;
}

static void try_on_two_threads(void *function)
{
    try_values(function);
    run_thread(try_values, function);
}

SCENARIO(generated_code)
{
    size_t size = generated_end - (const char *)without_frame_pointer;
    char *code = map_page(PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, (const void *)without_frame_pointer, size);
    __builtin___clear_cache(code, code + size);
    try_on_two_threads(code);
}

SCENARIO(wrong_cfi)
{
    try_on_two_threads(claims_frame_pointer);
    try_on_two_threads(claims_huge_frame);
    try_on_two_threads(claims_no_frame);
}

int main(int count, char **arguments)
{
    return count < 2 || play(arguments);
}
