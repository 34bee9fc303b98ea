#include "process/inject/cpu.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

__asm__(".pushsection .rodata\n"
        ".globl cpu_stub, cpu_stub_parking, cpu_stub_leave, cpu_stub_after_marker, cpu_stub_end\n"
        "cpu_stub:\n"
        "    call *0(%rsp)\n"
        "    mov %rax, %r12\n"
        "    mov (%rax), %r13d\n"
        "    mov 32(%rsp), %rdi\n"
        "    mov 40(%rsp), %rsi\n"
        "    call *8(%rsp)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov %rax, %rdi\n"
        "    mov 48(%rsp), %rsi\n"
        "    call *16(%rsp)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov 56(%rsp), %rdi\n"
        "    call *%rax\n"
        "    mov %rax, 72(%rsp)\n"
        "    jmp 2f\n"
        "1:  call *24(%rsp)\n"
        "    mov %rax, 80(%rsp)\n"
        "2:  mov %r13d, (%r12)\n"
        "    mov $39, %eax\n" /* getpid */
        "    syscall\n"
        "    mov %rax, %rdi\n"
        "    mov $186, %eax\n" /* gettid */
        "    syscall\n"
        "    mov %rax, %rsi\n"
        "    mov 88(%rsp), %rdx\n"
        "    mov $234, %eax\n" /* tgkill */
        "    syscall\n"
        "cpu_stub_parking:\n"
        "cpu_stub_leave:\n"
        "    mov $39, %eax\n" /* getpid */
        "    syscall\n"
        "cpu_stub_after_marker:\n"
        "    cmpq $0, 96(%rsp)\n"
        "    je 3f\n"
        "    mov $2, %edi\n" /* SIG_SETMASK */
        "    lea 104(%rsp), %rsi\n"
        "    xor %edx, %edx\n"
        "    mov $8, %r10d\n"
        "    mov $14, %eax\n" /* rt_sigprocmask */
        "    syscall\n"
        "    mov $219, %eax\n" /* restart_syscall */
        "    syscall\n"
        "    mov 64(%rsp), %rdx\n"
        "    mov %rax, 144(%rdx)\n"
        "3:  mov 64(%rsp), %rsp\n"
        "    mov $15, %eax\n" /* rt_sigreturn */
        "    syscall\n"
        "cpu_stub_end:\n"
        ".popsection\n");

enum { SYSCALL_SIZE = 2, DIRECTION_FLAG = 1 << 10, RESTART_UNLESS_HANDLED = -514 };
enum { LEGACY_SIZE = 512, SOFTWARE_BYTES_AT = 464, XSAVE_HEADER_SIZE = 64, XSAVE_LEAF = 13 };
enum { VECTORS_AT = 1024, AMX_TILES = 1 << 18 };
_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs[REG_RAX]) == 144, "as in the stub");

static bool set_registers(pid_t tid, const struct user_regs_struct *registers)
{
    return cpu_transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, registers,
                        &(size_t){sizeof *registers});
}

bool cpu_read(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct all = {0};
    size_t size = sizeof all;
    if (!cpu_transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, &size) || size != sizeof all)
        return false;
    *state = (struct cpu_state){.registers = all,
                                .pc = all.rip,
                                .sp = all.rsp,
                                .thread_pointer = all.fs_base,
                                .call = (long)all.orig_rax < 0 ? CPU_NO_CALL : (long)all.orig_rax,
                                .arguments = {all.rdi, all.rsi, all.rdx, all.r10, all.r8, all.r9},
                                .result = (long)all.rax};
    return true;
}

bool cpu_restore(pid_t tid, const struct cpu_state *state, uint64_t parking, uint64_t sp)
{
    (void)parking;
    (void)sp;
    return set_registers(tid, &state->registers);
}

bool cpu_read_vectors(pid_t tid, struct cpu_vectors *vectors)
{
    vectors->size = sizeof vectors->bytes;
    vectors->kind = NT_X86_XSTATE;
    if (cpu_transfer(PTRACE_GETREGSET, tid, vectors->kind, vectors->bytes, &vectors->size))
        return vectors->size < sizeof vectors->bytes;
    vectors->kind = NT_PRFPREG;
    return cpu_transfer(PTRACE_GETREGSET, tid, vectors->kind, vectors->bytes, &vectors->size);
}

bool cpu_divert(pid_t tid, const struct cpu_state *state, uint64_t pc, uint64_t sp, bool entering)
{
    struct user_regs_struct registers = state->registers;
    registers.rip = pc;
    registers.rsp = sp;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    registers.orig_rax = entering ? SYS_getpid : (uint64_t)CPU_NO_CALL;
    return set_registers(tid, &registers);
}

bool cpu_repeat_call(pid_t tid, const struct cpu_state *state, const uint64_t *first_argument)
{
    (void)first_argument;
    struct user_regs_struct registers = state->registers;
    registers.rax = (uint64_t)RESTART_UNLESS_HANDLED;
    return set_registers(tid, &registers);
}

static uint32_t size_of_features(uint64_t features)
{
    uint32_t end = LEGACY_SIZE + XSAVE_HEADER_SIZE;
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size = 0, offset = 0, unused = 0;
        if (features >> feature & 1)
            __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused);
        end = offset + size > end ? offset + size : end;
    }
    return end;
}

static size_t store_vectors(uint8_t *area, const struct cpu_vectors *vectors)
{
    struct _fpx_sw_bytes description = {0};
    size_t size = LEGACY_SIZE;
    memcpy(area, vectors->bytes, vectors->size);
    if (vectors->kind == NT_X86_XSTATE) {
        memcpy(&description.xstate_bv, area + LEGACY_SIZE, sizeof description.xstate_bv);
        description.xstate_bv |= 3; /* The control words count even when the registers are idle. */
        description.magic1 = FP_XSTATE_MAGIC1;
        /* Some kernels drop the vectors of a frame that is not the size of their own, which has
         * room for all that is enabled, but for AMX's tiles only if the task uses them. */
        uint64_t enabled = 0;
        memcpy(&enabled, area + SOFTWARE_BYTES_AT, sizeof enabled);
        description.xstate_size = size_of_features(description.xstate_bv | (enabled & ~AMX_TILES));
        size = description.extended_size = description.xstate_size + FP_XSTATE_MAGIC2_SIZE;
        memcpy(area + description.xstate_size, &(uint32_t){FP_XSTATE_MAGIC2},
               FP_XSTATE_MAGIC2_SIZE);
    }
    memcpy(area + SOFTWARE_BYTES_AT, &description, sizeof description);
    return size;
}

size_t cpu_build_frame(uint8_t frame[CPU_LARGEST_FRAME], uint64_t address,
                       const struct cpu_state *state, const struct cpu_vectors *vectors,
                       uint64_t signal_mask, long call)
{
    const struct user_regs_struct *all = &state->registers;
    bool repeats = call != CPU_NO_CALL;
    const uint64_t in_order[NGREG] = {all->r8,
                                      all->r9,
                                      all->r10,
                                      all->r11,
                                      all->r12,
                                      all->r13,
                                      all->r14,
                                      all->r15,
                                      all->rdi,
                                      all->rsi,
                                      all->rbp,
                                      all->rbx,
                                      all->rdx,
                                      repeats ? (uint64_t)call : all->rax,
                                      all->rcx,
                                      all->rsp,
                                      all->rip - (repeats ? SYSCALL_SIZE : 0),
                                      all->eflags,
                                      all->cs | all->ss << 48};
    /* The kernel ignores a signal stack with bad flags, and so leaves the thread's as it is. */
    ucontext_t context = {.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                          .uc_mcontext.fpregs = (fpregset_t)(address + VECTORS_AT)};
    memcpy(context.uc_mcontext.gregs, in_order, sizeof in_order);
    memcpy(&context.uc_sigmask, &signal_mask, sizeof signal_mask);
    _Static_assert(sizeof context <= VECTORS_AT, "the vectors follow the context");
    memset(frame, 0, VECTORS_AT);
    memcpy(frame, &context, sizeof context);
    return VECTORS_AT + store_vectors(frame + VECTORS_AT, vectors);
}

size_t cpu_dwarf_registers(const struct cpu_state *state, uint64_t values[CPU_MOST_DWARF_REGISTERS])
{
    const struct user_regs_struct *all = &state->registers;
    const uint64_t in_order[] = {all->rax, all->rdx, all->rcx, all->rbx, all->rsi, all->rdi,
                                 all->rbp, all->rsp, all->r8,  all->r9,  all->r10, all->r11,
                                 all->r12, all->r13, all->r14, all->r15, all->rip};
    memcpy(values, in_order, sizeof in_order);
    return sizeof in_order / sizeof *in_order;
}

#endif
