/* What calling a function in another process needs from the CPU. Each CPU has one source file.
 *
 * The stub is code for that process. It starts with the stack pointer at a struct cpu_request and
 * carries it out. It then makes a harmless system call, the marker, at which a tracer puts the
 * thread back as it was. If the tracer has died, the stub goes on to do that itself, by returning
 * through a signal frame.
 */
#ifndef PROCESS_INJECT_CPU_H
#define PROCESS_INJECT_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum { CPU_LARGEST_VECTORS = 16 << 10, CPU_LARGEST_FRAME = 20 << 10, CPU_RED_ZONE = 128 };
enum { CPU_MOST_DWARF_REGISTERS = 32, CPU_NO_CALL = -1, CPU_LARGEST_STUB = 320 };

/* Above these, a return address may hold a signature. */
#define CPU_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

/* All are addresses there, and the stub knows their order. It does
 * result = dlsym(dlopen(library, flags), symbol)(argument), or else failure = dlerror(). */
struct cpu_request {
    uint64_t errno_location, dlopen, dlsym, dlerror;
    uint64_t library, flags, symbol, argument;
    uint64_t frame, result, failure;
    uint64_t signal; /* Sent to the thread itself just before the marker, unless it is zero. */
    /* Returning through a frame makes the kernel forget what restart_syscall would go on with. If
     * asked, the stub makes that call first, under the mask, and puts its result in the frame. */
    uint64_t restarts, signal_mask;
};

/* A thread is parked at `cpu_stub_parking` during a change that takes the tracer several steps:
 * from there it only goes back. At `cpu_stub_leave` a request that has done nothing is given up. */
extern const char cpu_stub[], cpu_stub_parking[], cpu_stub_leave[], cpu_stub_after_marker[],
    cpu_stub_end[];

/* The general registers, and what they mean on any CPU. */
struct cpu_state {
    struct user_regs_struct registers;
    uint64_t pc, sp, thread_pointer;
    long call; /* The system call that it is entering, in or leaving, or CPU_NO_CALL. */
    uint64_t arguments[6];
    long result;
};

struct cpu_vectors {
    _Alignas(64) uint8_t bytes[CPU_LARGEST_VECTORS];
    size_t size;
    int kind; /* The register set's number. */
};

/* These return false if the thread is not stopped under this tracer. */
bool cpu_read(pid_t tid, struct cpu_state *state);
bool cpu_read_vectors(pid_t tid, struct cpu_vectors *vectors);
bool cpu_restore_vectors(pid_t tid, const struct cpu_vectors *vectors);

/* Sends the thread to `pc`. If it is `entering` a system call, a harmless one takes its place. */
bool cpu_divert(pid_t tid, const struct cpu_state *state, uint64_t pc, uint64_t sp, bool entering);

/* Undoes that, at the marker if `state` was entering a call. `parking` and `sp` are the stub's. */
bool cpu_restore(pid_t tid, const struct cpu_state *state, uint64_t parking, uint64_t sp);

/* Makes a system call that has just failed with EINTR run again. Some CPUs have lost its first
 * argument by then, and fail if that is NULL. */
bool cpu_repeat_call(pid_t tid, const struct cpu_state *state, const uint64_t *first_argument);

/* Fills `frame`, which is for the 64-aligned `address`, so that returning through it resumes
 * `state`: by making the system call `call` afresh, unless that is CPU_NO_CALL. Returns its size.
 */
size_t cpu_build_frame(uint8_t frame[CPU_LARGEST_FRAME], uint64_t address,
                       const struct cpu_state *state, const struct cpu_vectors *vectors,
                       uint64_t signal_mask, long call);

/* Returns how many there are. */
size_t cpu_dwarf_registers(const struct cpu_state *state,
                           uint64_t values[CPU_MOST_DWARF_REGISTERS]);

/* For those source files. It sets `size` to what the kernel read or wrote. */
bool cpu_transfer(int request, pid_t tid, int kind, const void *bytes, size_t *size);

#endif
