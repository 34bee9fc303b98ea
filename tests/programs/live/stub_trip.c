/* Takes the AArch64 stub by itself, as a thread does whose tracer has died, and checks the
 * registers that the frame gives back. An emulator has no ptrace, but can run this. */
#include "process/inject/cpu.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int calls;

int called(const char *argument)
{
    errno = ERANGE;
    return calls += strcmp(argument, "hello") == 0;
}

static void arrive(long x0, long x1, long x2, long x3, long x4, long x5, long x6, long x7,
                   double d0, double d1)
{
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    bool general = x0 == 0 && x1 == 1 && x2 == 2 && x3 == 3 && x4 == 4 && x5 == 5 && x6 == 6;
    exit(!(general && x7 == 77 && d0 == 0.5 && d1 == 1.5 && calls == 1 && errno == EDOM &&
           sigismember(&mask, SIGHUP)));
}

int main(void)
{
#ifdef __aarch64__
    static struct {
        _Alignas(64) char below[1 << 16];
        struct cpu_request request;
        _Alignas(64) uint8_t frame[CPU_LARGEST_FRAME];
    } stack;
    static struct cpu_vectors vectors = {.kind = NT_PRFPREG};
    memcpy(vectors.bytes, (double[]){0.5, 0, 1.5, 0}, 4 * sizeof(double));
    struct cpu_state state = {.registers.regs = {0, 1, 2, 3, 4, 5, 6},
                              .pc = (uint64_t)arrive,
                              .sp = (uint64_t)&stack.request};
    cpu_build_frame(stack.frame, (uint64_t)stack.frame, &state, &vectors, 1 << (SIGHUP - 1),
                    CPU_NO_CALL);
    stack.request = (struct cpu_request){(uint64_t)__errno_location,
                                         (uint64_t)dlopen,
                                         (uint64_t)dlsym,
                                         (uint64_t)dlerror,
                                         .flags = RTLD_NOW,
                                         .symbol = (uint64_t) "called",
                                         .argument = (uint64_t) "hello",
                                         .frame = (uint64_t)stack.frame};
    size_t size = (size_t)(cpu_stub_end - cpu_stub);
    char *code =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, cpu_stub, size);
    __builtin___clear_cache(code, code + size);
    errno = EDOM;
    __asm__ volatile("mov x7, 77; mov sp, %0; br %1"
                     :
                     : "r"(&stack.request), "r"(code)
                     : "x7", "memory");
#endif
    arrive(0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}
