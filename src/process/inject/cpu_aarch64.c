#include "process/inject/cpu.h"

#ifdef __aarch64__

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* After <sys/ptrace.h>, whose names it would otherwise spoil. */
#include <asm/ptrace.h>

/* At a system call the kernel hides x7 from a tracer, so the stub looks after that one itself. It
 * also makes the marker with the thread's own x0, since that is the value that the kernel restarts
 * a call with, whatever a tracer has set.
 *
 * A call's number and its registers are set in two steps, so a parked thread may make either its
 * own call or getpid. If the result shows that it was its own, the frame is changed to return from
 * that call, to x10. The svc before the parking place is where the kernel would restart it. */
__asm__(".pushsection .rodata\n"
        ".globl cpu_stub, cpu_stub_parking, cpu_stub_leave, cpu_stub_after_marker, cpu_stub_end\n"
        ".balign 4\n"
        "cpu_stub:\n"
        "    ldr x9, [sp, 64]\n"
        "    str x7, [x9, 368]\n"
        "    ldr x9, [sp, 0]\n"
        "    blr x9\n"
        "    mov x19, x0\n"
        "    ldr w20, [x0]\n"
        "    ldp x0, x1, [sp, 32]\n"
        "    ldr x9, [sp, 8]\n"
        "    blr x9\n"
        "    cbz x0, 1f\n"
        "    ldr x1, [sp, 48]\n"
        "    ldr x9, [sp, 16]\n"
        "    blr x9\n"
        "    cbz x0, 1f\n"
        "    mov x9, x0\n"
        "    ldr x0, [sp, 56]\n"
        "    blr x9\n"
        "    str x0, [sp, 72]\n"
        "    b 2f\n"
        "1:  ldr x9, [sp, 24]\n"
        "    blr x9\n"
        "    str x0, [sp, 80]\n"
        "2:  str w20, [x19]\n"
        "    mov x8, 178\n" /* gettid */
        "    svc 0\n"
        "    mov x1, x0\n"
        "    mov x8, 172\n" /* getpid */
        "    svc 0\n"
        "    ldr x2, [sp, 88]\n"
        "    mov x8, 131\n" /* tgkill */
        "    svc 0\n"
        "cpu_stub_leave:\n"
        "    ldr x9, [sp, 64]\n"
        "    ldr x0, [x9, 312]\n"
        "    ldr x7, [x9, 368]\n"
        "    mov x8, 172\n" /* getpid */
        "    svc 0\n"
        "cpu_stub_after_marker:\n"
        "    ldr x0, [sp, 96]\n"
        "    cbz x0, 3f\n"
        "    mov x0, 2\n" /* SIG_SETMASK */
        "    add x1, sp, 104\n"
        "    mov x2, 0\n"
        "    mov x3, 8\n"
        "    mov x8, 135\n" /* rt_sigprocmask */
        "    svc 0\n"
        "    mov x8, 128\n" /* restart_syscall */
        "    svc 0\n"
        "    str x0, [x9, 312]\n"
        "3:  mov sp, x9\n"
        "    mov x8, 139\n" /* rt_sigreturn */
        "    svc 0\n"
        "    svc 0\n"
        "cpu_stub_parking:\n"
        "    ldr x9, [sp, 64]\n"
        "    str x7, [x9, 368]\n"
        "    cbz x10, cpu_stub_leave\n"
        "    mov x11, x0\n"
        "    mov x8, 172\n" /* getpid */
        "    svc 0\n"
        "    cmp x0, x11\n"
        "    b.eq cpu_stub_leave\n"
        "    str x11, [x9, 312]\n"
        "    str x10, [x9, 568]\n"
        "    b 3b\n"
        "cpu_stub_end:\n"
        ".popsection\n");

enum { SVC_SIZE = 4, BRANCH_TYPE_BITS = 3 << 10, CALL_REGISTER = 8, RETURN_REGISTER = 10 };
#define SVC_0 UINT32_C(0xd4000001)

struct signal_frame {
    siginfo_t information;
    ucontext_t context;
};
_Static_assert(offsetof(struct signal_frame, context.uc_mcontext.regs[0]) == 312 &&
                   offsetof(struct signal_frame, context.uc_mcontext.regs[7]) == 368 &&
                   offsetof(struct signal_frame, context.uc_mcontext.pc) == 568,
               "as in the stub");

static bool set_registers(pid_t tid, const struct user_regs_struct *registers)
{
    return cpu_transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, registers,
                        &(size_t){sizeof *registers});
}

static bool set_call(pid_t tid, int call)
{
    return cpu_transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &call, &(size_t){sizeof call});
}

static bool is_svc(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SVC_0;
}

bool cpu_read(pid_t tid, struct cpu_state *state)
{
    struct user_regs_struct all = {0};
    size_t size = sizeof all;
    if (!cpu_transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &all, &size) || size != sizeof all)
        return false;
    *state = (struct cpu_state){
        .registers = all, .pc = all.pc, .sp = all.sp, .result = (long)all.regs[0]};
    memcpy(state->arguments, all.regs, sizeof state->arguments);
    /* Before it stops an interrupted thread, the kernel forgets its call and may step it back. */
    bool in_call = is_svc(tid, all.pc - SVC_SIZE) || is_svc(tid, all.pc);
    state->call = in_call ? (long)all.regs[CALL_REGISTER] : CPU_NO_CALL;
    return cpu_transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &state->thread_pointer,
                        &(size_t){sizeof state->thread_pointer});
}

bool cpu_read_vectors(pid_t tid, struct cpu_vectors *vectors)
{
    struct user_sve_header header = {0};
    bool scalable =
        cpu_transfer(PTRACE_GETREGSET, tid, NT_ARM_SVE, &header, &(size_t){sizeof header}) &&
        (header.flags & SVE_PT_REGS_MASK) == SVE_PT_REGS_SVE;
    vectors->kind = scalable ? NT_ARM_SVE : NT_PRFPREG;
    vectors->size = sizeof vectors->bytes;
    return cpu_transfer(PTRACE_GETREGSET, tid, vectors->kind, vectors->bytes, &vectors->size);
}

static bool send_to(pid_t tid, const struct cpu_state *state, uint64_t pc, uint64_t sp, int call)
{
    struct user_regs_struct registers = state->registers;
    registers.pc = pc;
    registers.sp = sp;
    registers.regs[RETURN_REGISTER] = call == CPU_NO_CALL ? 0 : state->pc;
    registers.pstate &= ~(uint64_t)BRANCH_TYPE_BITS;
    return set_registers(tid, &registers) && set_call(tid, call);
}

bool cpu_divert(pid_t tid, const struct cpu_state *state, uint64_t pc, uint64_t sp, bool entering)
{
    return send_to(tid, state, pc, sp, entering ? SYS_getpid : CPU_NO_CALL);
}

bool cpu_restore(pid_t tid, const struct cpu_state *state, uint64_t parking, uint64_t sp)
{
    return (state->call == CPU_NO_CALL || send_to(tid, state, parking, sp, (int)state->call)) &&
           set_registers(tid, &state->registers);
}

bool cpu_repeat_call(pid_t tid, const struct cpu_state *state, const uint64_t *first_argument)
{
    if (!first_argument)
        return false;
    struct user_regs_struct registers = state->registers;
    registers.pc -= SVC_SIZE;
    registers.regs[0] = *first_argument;
    return set_registers(tid, &registers);
}

/* The fixed-size registers are the low ends of the scalable ones, which get a record too. */
static void store_scalable(struct fpsimd_context *fixed, const uint8_t *set, size_t room)
{
    const struct user_sve_header *header = (const struct user_sve_header *)set;
    size_t quadwords = sve_vq_from_vl(header->vl);
    for (size_t i = 0; i < sizeof fixed->vregs / sizeof *fixed->vregs; i++)
        memcpy(&fixed->vregs[i], set + SVE_PT_SVE_ZREG_OFFSET(quadwords, i), sizeof *fixed->vregs);
    memcpy(&fixed->fpsr, set + SVE_PT_SVE_FPSR_OFFSET(quadwords), sizeof fixed->fpsr);
    memcpy(&fixed->fpcr, set + SVE_PT_SVE_FPCR_OFFSET(quadwords), sizeof fixed->fpcr);
    uint32_t size = (SVE_SIG_CONTEXT_SIZE(quadwords) + 15) & ~15U;
    if (sizeof *fixed + size + sizeof(struct _aarch64_ctx) > room)
        return;
    struct sve_context *scalable = (struct sve_context *)(fixed + 1);
    *scalable = (struct sve_context){.head = {SVE_MAGIC, size}, .vl = header->vl};
    memcpy((uint8_t *)scalable + SVE_SIG_REGS_OFFSET, set + SVE_PT_SVE_OFFSET,
           SVE_SIG_REGS_SIZE(quadwords));
}

static void store_vectors(mcontext_t *machine, const struct cpu_vectors *vectors)
{
    struct fpsimd_context *fixed = (struct fpsimd_context *)machine->__reserved;
    fixed->head = (struct _aarch64_ctx){FPSIMD_MAGIC, sizeof *fixed};
    if (vectors->kind == NT_ARM_SVE) {
        store_scalable(fixed, vectors->bytes, sizeof machine->__reserved);
        return;
    }
    const struct user_fpsimd_struct *set = (const struct user_fpsimd_struct *)vectors->bytes;
    memcpy(fixed->vregs, set->vregs, sizeof fixed->vregs);
    fixed->fpsr = set->fpsr;
    fixed->fpcr = set->fpcr;
}

size_t cpu_build_frame(uint8_t frame[CPU_LARGEST_FRAME], uint64_t address,
                       const struct cpu_state *state, const struct cpu_vectors *vectors,
                       uint64_t signal_mask, long call)
{
    (void)address;
    /* The kernel ignores a signal stack with bad flags, and so leaves the thread's as it is. */
    struct signal_frame built = {.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    memcpy(&built.context.uc_sigmask, &signal_mask, sizeof signal_mask);
    mcontext_t *machine = &built.context.uc_mcontext;
    memcpy(machine->regs, state->registers.regs, sizeof machine->regs);
    machine->sp = state->sp;
    machine->pc = state->pc;
    machine->pstate = state->registers.pstate;
    if (call != CPU_NO_CALL) {
        machine->pc -= SVC_SIZE;
        machine->regs[CALL_REGISTER] = (uint64_t)call;
    }
    store_vectors(machine, vectors);
    memcpy(frame, &built, sizeof built);
    return sizeof built;
}

size_t cpu_dwarf_registers(const struct cpu_state *state, uint64_t values[CPU_MOST_DWARF_REGISTERS])
{
    memcpy(values, state->registers.regs, sizeof state->registers.regs);
    values[CPU_MOST_DWARF_REGISTERS - 1] = state->sp;
    return CPU_MOST_DWARF_REGISTERS;
}

#endif
