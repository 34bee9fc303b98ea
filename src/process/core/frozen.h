/* A process that stands still and has nothing of ours in it: held (hold.h), or dumped
 * (core_file.h).
 *
 * Any number of threads may read its memory. For a core, `space.pid` is zero, so that whatever asks
 * /proc finds nothing. Its areas have made-up inodes, none is shared, none is named "[heap]", and
 * all pages that the file has data for count as touched and present.
 */
#ifndef PROCESS_CORE_FROZEN_H
#define PROCESS_CORE_FROZEN_H

#include "process/procfs/address_space.h"

struct frozen_thread {
    uint32_t tid;
    uint32_t inner_tid; /* As the thread knows itself, in its own pid namespace. */
    char name[16];      /* A core has only the first thread's. */
    /* If not, it sleeps in the kernel, its only known registers are the call's arguments, and the
     * rest may be zero. */
    bool is_held;
    bool is_in_call; /* A system call. */
    uint64_t sp, pc, thread_pointer;
    uint64_t numbered[32]; /* The general registers, as DWARF numbers them. */
    GArray *registers; /* uint64_t: the general ones, and the vector ones if they can be live. */
};

struct frozen_module {
    struct span span; /* From its ELF header to the end of its variables. */
    uint64_t bias;
    char *path;     /* As the process knows it. "" if a core has lost the names. */
    char *build_id; /* Lower-case hexadecimal, or NULL. */
    char *file;     /* Where the same build can be opened here, or NULL. */
    bool is_program;
};

/* Where to look for the modules' files too. Either may be NULL. */
struct frozen_files {
    const char *sysroot, *executable;
};

struct frozen_process {
    struct address_space space; /* Listed already. */
    uint32_t pid;
    uint16_t machine;    /* EM_X86_64 or EM_AARCH64 */
    int signal;          /* That a core's process died of, or zero. */
    GArray *threads;     /* struct frozen_thread. A damaged core may have none. */
    GArray *modules;     /* struct frozen_module, in order of address. */
    GArray *auxv;        /* Elf64_auxv_t */
    uint64_t main_stack; /* Where argc lies, above the first thread's frames, or zero. */
    char **command;      /* Never NULL. Secrets are not masked. */
    char *executable;    /* As the process knows it, or "". */
    /* Sentences, with no capital or full stop. What is `missing` may have held blocks or pointers,
     * so that a result is partial. `notes` cost only names. */
    GPtrArray *missing, *notes;
    struct process_hold *hold;
    bool may_be_allocating; /* The hold gave up waiting for a thread to leave libc. */
};

/* Zero if the auxiliary vector has no such entry. */
uint64_t frozen_auxv(const struct frozen_process *process, uint64_t type);

/* A held process must have been released. Accepts a zeroed struct. */
void frozen_deinit(struct frozen_process *process);

/* The rest is for the two sources. */

void frozen_init(struct frozen_process *process);
struct frozen_thread *frozen_add_thread(struct frozen_process *process, uint32_t tid);

/* Takes a set such as NT_PRSTATUS, which comes first, in the form that ptrace gives it. */
void frozen_add_registers(struct frozen_thread *thread, uint16_t machine, uint32_t set,
                          const uint8_t *bytes, size_t size);

/* Sets `main_stack`, and returns the arguments that lie there, or NULL. */
char **frozen_find_arguments(struct frozen_process *process);

#endif
