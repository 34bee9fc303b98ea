/* The libraries and the memory of a process that is about to be called into.
 *
 * It is learnt while the process runs. After an exec its memory can be neither read nor written
 * here, so stale addresses can do no harm.
 */
#ifndef PROCESS_INJECT_TARGET_H
#define PROCESS_INJECT_TARGET_H

#include "process/inject/cpu.h"
#include "process/procfs/address_space.h"

#include <elfutils/libdwfl.h>
#include <glib.h>

struct target {
    uint32_t pid;
    int memory_fd;              /* Writable, unlike the next one's. */
    struct address_space space; /* Its map is as it was when the process was looked at. */
    Dwfl *modules;
    Elf *machine;                    /* Tells libdw which CPU this is. */
    Dwfl_Module *loader, *libc;      /* NULL if the process has none, or none yet. */
    Dwfl_Module *libpthread, *libdl; /* Parts of libc that lie apart before glibc 2.34. */
    Dwfl_Module *executable, *recorder;
    char *recorder_path;   /* By which the process would open it. */
    GPtrArray *allocators; /* Libraries other than libc that define malloc. */
    bool has_musl;
    bool has_own_malloc; /* In the executable, among the rest of its code. */
    struct cpu_request
        calls; /* Its functions, flags and signal. `dlopen` is zero if there is none. */
    bool has_dlerror;
    const struct cpu_state *unwound; /* The state from which libdw unwinds. */
};

/* Returns zero or an errno. The struct must not move. */
int target_open(struct target *target, uint32_t pid);
void target_close(struct target *target);

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size);
bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

/* The path of the file that is mapped at an address, a name such as "[vdso: 1]", or "". */
const char *target_file_at(const struct target *target, uint64_t address);

/* The path by which the process knows a descriptor's file, for g_free(), or NULL. */
char *target_descriptor_file(const struct target *target, uint32_t fd);

/* Where the stub goes: unused bytes after the code of a module that stays loaded. Or zero. */
uint64_t target_stub_address(const struct target *target);

/* Copies it there through a stopped thread. Returns its address, or zero. */
uint64_t target_place_stub(const struct target *target, pid_t tid);

/* Calls `visit` for each frame of a stopped thread, innermost first, as dwfl_thread_getframes()
 * does. */
void target_unwind(struct target *target, const struct cpu_state *state,
                   int (*visit)(Dwfl_Frame *frame, void *data), void *data);

#endif
