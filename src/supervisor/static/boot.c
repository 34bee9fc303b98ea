#include "supervisor/static/boot.h"

#include "base/cleanup.h"
#include "plan/linked_libc.h"
#include "process/inject/cpu.h"
#include "process/procfs/address_space.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"
#include "supervisor/static/boot_stub.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { ALIGNMENT = 16, MOST_KEPT = 256, MOST_AUXILIARY = 128 };

struct finding {
    enum ledger_obstacle obstacle;
    struct boot_libc libc;
};

static uint64_t round_to_pages(uint64_t size)
{
    return (size + getpagesize() - 1) & -(uint64_t)getpagesize();
}

static uint64_t auxiliary_value(pid_t pid, uint64_t type)
{
    Elf64_auxv_t entries[MOST_AUXILIARY] = {0};
    CLEANUP(fd_close) int fd = proc_open(pid, "auxv", O_RDONLY);
    ssize_t size = read(fd, entries, sizeof entries);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

static const struct finding *study(struct booter *booter, pid_t pid, const struct elf_file *file)
{
    struct stat status = {0};
    stat(file->path, &status);
    g_autofree char *key =
        g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    if (!booter->libcs)
        booter->libcs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct finding *finding = g_hash_table_lookup(booter->libcs, key);
    if (finding)
        return finding;
    if (g_hash_table_size(booter->libcs) == MOST_KEPT)
        g_hash_table_remove_all(booter->libcs);
    g_autofree char *path = proc_link(pid, "exe");
    struct symbolizer_options options = booter->options.symbols;
    options.open_program = file->path;
    struct module module = {path, file->build_id, .modified_ns = file->modified_ns};
    finding = g_new(struct finding, 1);
    finding->obstacle = linked_libc_describe(&finding->libc, &module, &options);
    g_hash_table_insert(booter->libcs, g_steal_pointer(&key), finding);
    return finding;
}

static bool describe_library(struct boot_request *request, pid_t pid, const char *path)
{
    g_autofree char *rooted = proc_rooted(pid, path);
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(rooted);
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header) ||
        g_strlcpy(request->library, path, sizeof request->library) >= sizeof request->library)
        return false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        if (request->segment_count == BOOT_MOST_SEGMENTS)
            return false;
        uint64_t lead = segment.p_vaddr % getpagesize();
        request->segments[request->segment_count++] =
            (struct boot_segment){segment.p_vaddr - lead, round_to_pages(lead + segment.p_filesz),
                                  PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                                      (segment.p_flags & PF_X ? PROT_EXEC : 0),
                                  segment.p_offset - lead};
        request->library_size = round_to_pages(segment.p_vaddr + segment.p_memsz);
    }
    request->library_entry = header.e_entry;
    return header.e_entry != 0;
}

/* The kernel maps whole pages, and nothing uses what follows a segment's end. */
static uint64_t room_after(const Elf64_Phdr *segment, uint64_t bias, size_t size)
{
    uint64_t end = bias + segment->p_vaddr + segment->p_memsz;
    uint64_t start = (round_to_pages(end) - size) & -(uint64_t)ALIGNMENT;
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X && start >= end ? start : 0;
}

static uint64_t room_in_vdso(pid_t pid, size_t size)
{
    uint64_t base = auxiliary_value(pid, AT_SYSINFO_EHDR);
    CLEANUP(address_space_close) struct address_space space = {0};
    Elf64_Phdr segments[MOST_SEGMENTS];
    return base && address_space_open(&space, pid, &(struct error){{0}}) &&
                   address_space_segments(&space, base, segments)
               ? room_after(segments, base - segments->p_vaddr, size)
               : 0;
}

static uint64_t place_stub(pid_t pid, Elf *elf, uint64_t bias)
{
    size_t size = (size_t)(boot_stub_end - boot_stub);
    uint64_t address = 0;
    GElf_Phdr segment;
    for (int i = 0; !address && gelf_getphdr(elf, i, &segment); i++)
        address = room_after(&segment, bias, size);
    if (!address)
        address = room_in_vdso(pid, size);
    for (size_t done = 0; address && done < size; done += sizeof(long)) {
        long word = 0;
        memcpy(&word, boot_stub + done, MIN(sizeof word, size - done));
        if (ptrace(PTRACE_POKETEXT, pid, address + done, word) != 0)
            return 0;
    }
    return address;
}

/* A sandbox for a static program may allow none of a loader's calls. Filters are never removed, and
 * this process has lived with its own. Linux counts them from 5.9 on. */
static bool has_own_filter(pid_t pid)
{
    const char *const lines[] = {"Seccomp", "Seccomp_filters"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        if (status_number(pid, lines[i], STATUS_FIRST) >
            status_number(getpid(), lines[i], STATUS_FIRST))
            return true;
    return false;
}

enum ledger_obstacle booter_divert(struct booter *booter, pid_t pid)
{
    /* The file that was started may be another than the one that was looked at. */
    if (auxiliary_value(pid, AT_BASE) || auxiliary_value(pid, AT_SECURE))
        return LEDGER_OBSTACLE_NONE;
    g_autofree char *executable = proc_path(pid, "exe");
    CLEANUP(elf_file_release) struct elf_file *file = elf_file_open(executable);
    GElf_Ehdr header;
    struct cpu_state state;
    if (!file || !gelf_getehdr(file->elf, &header) || !cpu_read(pid, &state))
        return LEDGER_OBSTACLE_NOT_LOADED;
    const struct finding *finding = study(booter, pid, file);
    if (finding->obstacle)
        return finding->obstacle;
    if (has_own_filter(pid))
        return LEDGER_OBSTACLE_SECCOMP;

    g_autofree struct boot_request *request = g_new(struct boot_request, 1);
    *request =
        (struct boot_request){state.pc, state.sp, .size = sizeof *request,
                              .program_bias = state.pc - header.e_entry, .libc = finding->libc};
    uint64_t sp = (state.sp - sizeof *request) & -(uint64_t)ALIGNMENT, stub = 0;
    bool is_diverted =
        describe_library(request, pid, booter->library) &&
        process_vm_writev(pid, &(struct iovec){request, sizeof *request}, 1,
                          &(struct iovec){(void *)sp, sizeof *request}, 1, 0) == sizeof *request &&
        (stub = place_stub(pid, file->elf, request->program_bias)) &&
        cpu_divert(pid, &state, stub, sp, false);
    return is_diverted ? LEDGER_OBSTACLE_NONE : LEDGER_OBSTACLE_NOT_LOADED;
}

void booter_deinit(struct booter *booter)
{
    g_clear_pointer(&booter->libcs, g_hash_table_unref);
}
