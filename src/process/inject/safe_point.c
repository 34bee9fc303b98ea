#include "process/inject/safe_point.h"

#include "process/inject/stack_room.h"
#include "process/inject/syscalls.h"

#include <string.h>
#include <sys/syscall.h>

enum { MOST_FRAMES = 512 };

#define IN_ALLOCATOR "inside the allocator"
#define IN_LIBC "inside the C library"

struct walk {
    const struct target *target;
    enum syscall_kind kind;
    int depth;
    bool has_left_libc, was_in_vdso;
    const char *objection;
};

/* Those that take locks that the allocator or the loader needs, or tear the process down. */
static bool is_forbidden(const char *name, bool in_libc)
{
    static const char *const anywhere[] = {
        "malloc",         "calloc",        "realloc", "free",    "cfree", "memalign",
        "posix_memalign", "aligned_alloc", "valloc",  "pvalloc", NULL};
    static const char *const libc_parts[] = {
        "alloc",           "mall", "memalign", "_int_free",      "_libc_free", "fork",
        "dl_iterate_phdr", "_dl_", "exit",     "pthread_create", "freeres",    "locale"};
    for (size_t i = 0; in_libc && i < G_N_ELEMENTS(libc_parts); i++)
        if (strstr(name, libc_parts[i]))
            return true;
    return g_strv_contains(anywhere, name);
}

static const char *function_at(Dwfl_Module *module, Dwarf_Addr address)
{
    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return offset < symbol.st_size ? name : NULL;
}

static const char *judge_frame(struct walk *walk, Dwarf_Addr address)
{
    const struct target *target = walk->target;
    Dwfl_Module *module = dwfl_addrmodule(target->modules, address);
    bool in_libc = module && (module == target->libc || module == target->libpthread ||
                              module == target->libdl);
    /* It may be the recorder, for a tracer that has died, and what called it cannot be seen. */
    if (!walk->has_left_libc && !address_space_area(&target->space, address)->executable)
        return "in code that was loaded a moment ago";
    walk->has_left_libc |= !in_libc;
    if (module == target->loader)
        return "inside the dynamic loader";
    if (module &&
        (module == target->recorder || g_ptr_array_find(target->allocators, module, NULL)))
        return IN_ALLOCATOR;
    if (!in_libc && !(module && target->has_own_malloc))
        return NULL;
    const char *name = function_at(module, address);
    if (name && is_forbidden(name, in_libc))
        return in_libc ? IN_LIBC : IN_ALLOCATOR;
    /* libc is stripped, and a tail call hides free(): what has no name may be the allocator. */
    bool is_known = walk->kind == SYSCALL_WAITS || (name && walk->kind != SYSCALL_NONE);
    return walk->has_left_libc || is_known ? NULL : IN_LIBC;
}

static int visit(Dwfl_Frame *frame, void *data)
{
    struct walk *walk = data;
    Dwarf_Addr pc = 0;
    bool is_interrupted = false;
    if (!dwfl_frame_pc(frame, &pc, &is_interrupted))
        return DWARF_CB_ABORT;
    pc &= CPU_ADDRESS_BITS;
    /* On AArch64 a handler returns into the vDSO, where no CFI says so. Nothing else does. */
    bool in_vdso = g_str_has_prefix(target_file_at(walk->target, pc), "[vdso");
    bool is_signal_frame = is_interrupted || (in_vdso && !walk->was_in_vdso);
    walk->was_in_vdso = in_vdso;
    if (is_signal_frame && walk->depth > 0)
        walk->objection = "in a signal handler";
    else
        walk->objection = judge_frame(walk, pc - !is_interrupted);
    return walk->objection || ++walk->depth == MOST_FRAMES ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* The allocator reads some of the kernel's settings, and no other file. */
static bool is_about_plain_file(const struct target *target, const struct cpu_state *state)
{
    char start[sizeof "/proc/"] = "";
    if (state->call == SYS_openat) {
        /* It may end sooner, with its mapping. */
        target_read(target, state->arguments[1], start, sizeof start - 1);
    } else {
        g_autofree char *path = target_descriptor_file(target, (uint32_t)state->arguments[0]);
        g_strlcpy(start, path ? path : "", sizeof start);
    }
    return *start && !g_str_has_prefix(start, "/proc/") && !g_str_has_prefix(start, "/sys/");
}

const char *safe_point_objection(struct target *target, const struct cpu_state *state)
{
    struct walk walk = {.target = target, .kind = syscall_kind(state->call, state->arguments)};
    if (walk.kind == SYSCALL_DELICATE || walk.kind == SYSCALL_DIVISIBLE)
        return "in a system call that must not be disturbed";
    if (!stack_has_room(target, state))
        return "on a small stack or a coroutine's";
    /* It is finishing, in the stub, a wait that was safe when a tracer that died found it. */
    if (walk.kind == SYSCALL_WAITS &&
        state->pc - target_stub_address(target) < (uint64_t)(cpu_stub_end - cpu_stub))
        return NULL;
    if (target->has_own_malloc && walk.kind == SYSCALL_NONE)
        return "in a program that holds its own allocator";
    if (walk.kind == SYSCALL_READS && is_about_plain_file(target, state))
        walk.kind = SYSCALL_WAITS;
    target_unwind(target, state, visit, &walk);
    return walk.depth > 0 || walk.objection ? walk.objection : "on a stack that cannot be read";
}
