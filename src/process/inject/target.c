#include "process/inject/target.h"

#include "base/cleanup.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

#define DELETED " (deleted)"

/* With this, libc's internal dlopen behaves as the public one. */
#define RTLD_AS_DLOPEN 0x80000000U

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size)
{
    return pread(target->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(target->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

const char *target_file_at(const struct target *target, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(target->modules, address);
    return module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : "";
}

/* Paths in /proc start from this process's root where they can, as for a chroot. */
static const char *inner_path(uint32_t pid, const char *path)
{
    g_autofree char *root = proc_link(pid, "root");
    bool within = root && g_str_has_prefix(path, root) && path[strlen(root)] == '/';
    return within ? path + strlen(root) : path;
}

char *target_descriptor_file(const struct target *target, uint32_t fd)
{
    g_autofree char *path = proc_descriptor_link(target->pid, fd);
    return path ? g_strdup(inner_path(target->pid, path)) : NULL;
}

/* libdw reads a file that has been deleted, as by an upgrade, from the process's memory. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    const struct target *target = *data;
    g_autofree char *rooted = proc_rooted(target->pid, inner_path(target->pid, name));
    return dwfl_linux_proc_find_elf(module, data, name[0] == '/' ? rooted : name, base, path, elf);
}

static int find_no_debuginfo(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                             G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                             G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                             G_GNUC_UNUSED GElf_Word checksum, G_GNUC_UNUSED char **path)
{
    return -1;
}

static bool read_word(G_GNUC_UNUSED Dwfl *modules, Dwarf_Addr address, Dwarf_Word *word,
                      void *target)
{
    return target_read(target, address, word, sizeof *word);
}

static pid_t next_thread(G_GNUC_UNUSED Dwfl *modules, void *data, void **thread)
{
    bool first = !*thread;
    *thread = data;
    return first ? (pid_t)((struct target *)data)->pid : 0;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
    const struct cpu_state *state = ((struct target *)data)->unwound;
    uint64_t values[CPU_MOST_DWARF_REGISTERS];
    size_t count = cpu_dwarf_registers(state, values);
    dwfl_thread_state_register_pc(thread, state->pc);
    return dwfl_thread_state_registers(thread, 0, (unsigned)count, values);
}

void target_unwind(struct target *target, const struct cpu_state *state,
                   int (*visit)(Dwfl_Frame *frame, void *data), void *data)
{
    target->unwound = state;
    dwfl_getthread_frames(target->modules, (pid_t)target->pid, visit, data);
}

enum export {
    EXPORT_MALLOC,
    EXPORT_LIBC,
    EXPORT_MUSL,
    EXPORT_LIBPTHREAD,
    EXPORT_LIBDL,
    EXPORT_LOADER,
    EXPORT_RECORDER,
    EXPORT_ERRNO,
    EXPORT_DLOPEN,
    EXPORT_DLSYM,
    EXPORT_DLERROR,
    EXPORT_INNER_DLOPEN,
    EXPORT_INNER_DLSYM,
    EXPORT_COUNT
};

static void find_exports(Dwfl_Module *module, uint64_t addresses[EXPORT_COUNT])
{
    static const char *const names[EXPORT_COUNT] = {"malloc",
                                                    "gnu_get_libc_version",
                                                    "__dls3",
                                                    "__pthread_register_cancel",
                                                    "dlinfo",
                                                    "_dl_allocate_tls",
                                                    "hl_recorder_attach",
                                                    "__errno_location",
                                                    "dlopen",
                                                    "dlsym",
                                                    "dlerror",
                                                    "__libc_dlopen_mode",
                                                    "__libc_dlsym"};
    int count = dwfl_module_getsymtab(module);
    for (int i = MAX(dwfl_module_getsymtab_first_global(module), 0); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        /* An unstripped library has its names with their versions. */
        size_t length = strcspn(name, "@");
        for (int export = 0; export < EXPORT_COUNT; export ++)
            if (strncmp(name, names[export], length) == 0 && !names[export][length])
                addresses[export] = address;
    }
}

static void note_libc(struct target *target, Dwfl_Module *module, const uint64_t *exports)
{
    target->libc = module;
    /* Before glibc 2.34, dlopen is in a library that the process may not have. */
    target->has_dlerror = exports[EXPORT_DLOPEN] != 0;
    bool public = target->has_dlerror;
    target->calls =
        (struct cpu_request){.errno_location = exports[EXPORT_ERRNO],
                             .dlopen = exports[public ? EXPORT_DLOPEN : EXPORT_INNER_DLOPEN],
                             .dlsym = exports[public ? EXPORT_DLSYM : EXPORT_INNER_DLSYM],
                             .dlerror = exports[public ? EXPORT_DLERROR : EXPORT_ERRNO],
                             .flags = RTLD_NOW | (public ? 0 : RTLD_AS_DLOPEN)};
}

static void note_recorder(struct target *target, Dwfl_Module *module, const char *name)
{
    const char *path = inner_path(target->pid, name);
    target->recorder = module;
    g_free(target->recorder_path);
    target->recorder_path =
        g_strndup(path, strlen(path) - (g_str_has_suffix(path, DELETED) ? strlen(DELETED) : 0));
}

static int claim_module(G_GNUC_UNUSED Dwfl_Module *module, void **data,
                        G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base, void *target)
{
    *data = target;
    return DWARF_CB_OK;
}

/* A file that is only mapped as data must not be taken for the library. */
static bool has_code(const struct target *target, Dwarf_Addr base, Dwfl_Module *module)
{
    Dwarf_Addr end = 0;
    dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL);
    for (uint32_t i = 0; i < target->space.map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&target->space.map, i);
        if (area->executable && area->start - base < end - base)
            return true;
    }
    return false;
}

static int study_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        void *executable)
{
    struct target *target = *data;
    if (!has_code(target, base, module))
        return DWARF_CB_OK;
    uint64_t exports[EXPORT_COUNT] = {0};
    find_exports(module, exports);
    /* Now, rather than while a thread is held. */
    dwfl_module_eh_cfi(module, &(Dwarf_Addr){0});
    if (g_strcmp0(name, executable) == 0)
        target->executable = module;
    target->has_musl |= exports[EXPORT_MUSL] != 0;
    if (exports[EXPORT_LOADER])
        target->loader = module;
    else if (exports[EXPORT_RECORDER])
        note_recorder(target, module, name);
    else if (exports[EXPORT_LIBC])
        note_libc(target, module, exports);
    else if (exports[EXPORT_MALLOC] && module == target->executable)
        target->has_own_malloc = true;
    else if (exports[EXPORT_MALLOC])
        g_ptr_array_add(target->allocators, module);
    else if (exports[EXPORT_LIBPTHREAD])
        target->libpthread = module;
    else if (exports[EXPORT_LIBDL])
        target->libdl = module;
    return DWARF_CB_OK;
}

static void learn_modules(struct target *target)
{
    static const Dwfl_Callbacks finders = {.find_elf = find_elf,
                                           .find_debuginfo = find_no_debuginfo};
    static const Dwfl_Thread_Callbacks readers = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    target->modules = dwfl_begin(&finders);
    pid_t tid = (pid_t)proc_living_thread(target->pid);
    dwfl_linux_proc_report(target->modules, tid);
    dwfl_report_end(target->modules, NULL, NULL);
    dwfl_getmodules(target->modules, claim_module, target, 0);
    /* This comes first, or libdw would not know whose memory holds the deleted files. */
    CLEANUP(fd_close) int self = proc_open(PROC_SELF, "exe", O_RDONLY);
    target->machine = elf_begin(self, ELF_C_READ_MMAP, NULL);
    if (!dwfl_attach_state(target->modules, target->machine, tid, &readers, target))
        return;
    g_autofree char *executable = proc_link(target->pid, "exe");
    dwfl_getmodules(target->modules, study_module, executable, 0);
    Elf *elf = target->libc ? dwfl_module_getelf(target->libc, &(GElf_Addr){0}) : NULL;
    if (!elf || !target->loader || gelf_getclass(elf) != ELFCLASS64)
        target->calls.dlopen = 0;
}

/* One that the process ignores, so that it does no harm if no tracer is left to take it. */
static int find_spare_signal(uint32_t pid)
{
    static const int ignored_by_default[] = {SIGURG, SIGWINCH};
    g_autofree char *text = status_text(pid, "SigCgt", STATUS_FIRST);
    uint64_t caught = text ? g_ascii_strtoull(text, NULL, 16) : UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(ignored_by_default); i++)
        if (!(caught >> (ignored_by_default[i] - 1) & 1))
            return ignored_by_default[i];
    return 0;
}

int target_open(struct target *target, uint32_t pid)
{
    *target = (struct target){.pid = pid, .memory_fd = proc_open(pid, "mem", O_RDWR)};
    if (target->memory_fd < 0)
        return errno;
    target->allocators = g_ptr_array_new();
    if (!address_space_open(&target->space, pid, &(struct error){{0}}))
        return errno;
    if (!address_space_list(&target->space))
        return ESRCH;
    learn_modules(target);
    target->calls.signal = (uint64_t)find_spare_signal(pid);
    return 0;
}

void target_close(struct target *target)
{
    if (!target->allocators)
        return;
    dwfl_end(target->modules);
    elf_end(target->machine);
    close(target->memory_fd);
    g_free(target->recorder_path);
    g_ptr_array_unref(target->allocators);
    address_space_close(&target->space);
    *target = (struct target){0};
}

/* The loader maps whole pages, and nothing uses what follows a segment's end. */
static uint64_t find_room(Dwfl_Module *module, size_t size)
{
    enum { ALIGNMENT = 16 };
    GElf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(module, &bias);
    GElf_Phdr header;
    uint64_t page = (uint64_t)getpagesize();
    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
        uint64_t end =
            (bias + header.p_vaddr + header.p_memsz + ALIGNMENT - 1) & -(uint64_t)ALIGNMENT;
        if (header.p_type == PT_LOAD && header.p_flags & PF_X && -end % page >= size)
            return end;
    }
    return 0;
}

uint64_t target_stub_address(const struct target *target)
{
    Dwfl_Module *lasting[] = {target->loader, target->libc, target->executable};
    uint64_t address = 0;
    for (size_t i = 0; !address && i < G_N_ELEMENTS(lasting); i++)
        address = find_room(lasting[i], (size_t)(cpu_stub_end - cpu_stub) + sizeof(long));
    return address;
}

uint64_t target_place_stub(const struct target *target, pid_t tid)
{
    long words[CPU_LARGEST_STUB / sizeof(long)] = {0}, present[G_N_ELEMENTS(words)];
    size_t size = (size_t)(cpu_stub_end - cpu_stub);
    size_t count = (size + sizeof *words - 1) / sizeof *words;
    memcpy(words, cpu_stub, size);
    uint64_t address = target_stub_address(target);
    if (!address || !target_read(target, address, present, count * sizeof *words))
        return 0;
    /* Unlike a write to the memory's file, this works on code however the kernel is configured. */
    for (size_t i = 0; i < count; i++)
        if (present[i] != words[i] &&
            ptrace(PTRACE_POKETEXT, tid, address + i * sizeof *words, words[i]) != 0)
            return 0;
    return address;
}
