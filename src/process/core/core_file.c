#include "process/core/core_file.h"

#include "base/clock.h"
#include "base/compare.h"
#include "base/units.h"
#include "process/core/core_memory.h"
#include "process/core/core_notes.h"
#include "process/core/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, MOST_CORE_SEGMENTS = 1 << 24, LARGEST_NOTES = 1 << 30 };

/* No process has memory above this, so that sums of addresses and sizes cannot wrap. */
#define ADDRESS_LIMIT (UINT64_C(1) << 57)

struct core {
    struct frozen_process *process;
    struct core_memory *memory;
    const char *path;
    uint64_t size, whole_size; /* What the file has, and what its headers promise. */
    uint64_t unclaimed;        /* Of `size`. Segments that share bytes could multiply the work. */
    GArray *mapped;            /* struct smaps_area, from the notes. */
    GArray *left_out;          /* struct span, each in one area. */
    bool is_damaged;
};

static bool read_at(const struct core *core, uint64_t offset, void *copy, size_t size)
{
    return pread(core->memory->fd, copy, size, (off_t)offset) == (ssize_t)size;
}

static bool refuse_other_file(const char *path, const uint8_t *start, struct error *error)
{
    static const struct {
        const char *magic, *tool;
    } packers[] = {{"\x28\xb5\x2f\xfd", "zstd"},
                   {"\x04\x22\x4d\x18", "lz4"},
                   {"\xfd\x37zXZ", "xz"},
                   {"\x1f\x8b", "gzip"},
                   {"BZh", "bzip2"}};
    for (size_t i = 0; i < G_N_ELEMENTS(packers); i++)
        if (memcmp(start, packers[i].magic, strlen(packers[i].magic)) == 0)
            return error_set(error, "%s: is compressed; unpack it first with %s -dc FILE > core",
                             path, packers[i].tool);
    if (memcmp(start, "ProblemType:", strlen("ProblemType:")) == 0)
        return error_set(error, "%s: is a crash report; get its CoreDump with apport-unpack", path);
    return error_set(error, "%s: is not a core file", path);
}

static bool read_header(struct core *core, Elf64_Ehdr *header, struct error *error)
{
    bool is_whole = read_at(core, 0, header, sizeof *header);
    if (!core->size)
        return error_set(error, "%s: is empty; check ulimit -c and the room on its disk",
                         core->path);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return refuse_other_file(core->path, header->e_ident, error);
    if (!is_whole)
        return error_set(error, "%s: is truncated within its header", core->path);
    bool is_little = header->e_ident[EI_DATA] == ELFDATA2LSB;
    if (is_little && header->e_type != ET_CORE)
        return error_set(error, "%s: is a program or a library, not a core file", core->path);
    if (!is_little || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return error_set(error, "%s: is not the core of a 64-bit process on x86-64 or AArch64",
                         core->path);
    core->process->machine = header->e_machine;
    return header->e_phentsize == sizeof(Elf64_Phdr) ||
           error_set(error, "%s: its header is damaged", core->path);
}

/* A count too large for the header is in a section's, which the kernel writes last. Without that,
 * the table ends where the first segment starts. */
static uint64_t count_segments(const struct core *core, const Elf64_Ehdr *header)
{
    Elf64_Shdr section;
    Elf64_Phdr first;
    if (header->e_phnum != PN_XNUM)
        return header->e_phnum;
    if (read_at(core, header->e_shoff, &section, sizeof section))
        return section.sh_info;
    return read_at(core, header->e_phoff, &first, sizeof first)
               ? excess(first.p_offset, header->e_phoff) / sizeof first
               : 0;
}

/* Returns how much of the segment's content the file has. */
static uint64_t claim(struct core *core, const Elf64_Phdr *segment)
{
    uint64_t size = MIN(segment->p_filesz, excess(core->size, segment->p_offset));
    if (size > core->unclaimed || segment->p_offset >= ADDRESS_LIMIT ||
        segment->p_filesz >= ADDRESS_LIMIT) {
        core->is_damaged = true;
        return 0;
    }
    core->unclaimed -= size;
    if (segment->p_filesz)
        core->whole_size = MAX(core->whole_size, segment->p_offset + segment->p_filesz);
    return size;
}

static void read_notes(struct core *core, const Elf64_Phdr *segment)
{
    uint64_t size = claim(core, segment);
    size = MIN(size, LARGEST_NOTES);
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    bool is_sound =
        read_at(core, segment->p_offset, bytes, size) &&
        core_notes_read(core->process, (struct reader){bytes, .size = size}, core->mapped);
    core->is_damaged |= !is_sound && size == segment->p_filesz;
}

static uint64_t end_of_areas(const GArray *areas)
{
    return areas->len ? g_array_index(areas, struct smaps_area, areas->len - 1).end : 0;
}

/* Areas come in order. Returns false for one that cannot be. */
static bool add_area(struct core *core, struct smaps_area area, uint64_t dumped_size)
{
    GArray *areas = core->process->space.map.areas;
    if (area.start < MAX(end_of_areas(areas), SMALLEST_PAGE) || area.start >= area.end ||
        area.end > ADDRESS_LIMIT || (area.start | area.end) % SMALLEST_PAGE) {
        core->is_damaged = true;
        return false;
    }
    g_array_append_val(areas, area);
    if (dumped_size < area.end - area.start)
        g_array_append_vals(core->left_out, &(struct span){area.start + dumped_size, area.end}, 1);
    return true;
}

static void add_segment(struct core *core, const Elf64_Phdr *segment, struct smaps_area area)
{
    area.start = segment->p_vaddr;
    area.end = segment->p_vaddr + segment->p_memsz;
    area.readable = segment->p_flags & PF_R;
    area.writable = segment->p_flags & PF_W;
    area.executable = segment->p_flags & PF_X;
    uint64_t size = claim(core, segment);
    /* The page of vsyscall is the kernel's. */
    if ((int64_t)area.start >= 0 && add_area(core, area, segment->p_filesz))
        core_memory_add_dumped(core->memory,
                               (struct span){area.start, area.start + MIN(size, segment->p_memsz)},
                               segment->p_offset);
}

static int compare_segments(const void *first, const void *second)
{
    return compare_leading_numbers(&((const Elf64_Phdr *)first)->p_vaddr,
                                   &((const Elf64_Phdr *)second)->p_vaddr);
}

/* gcore has no segment for a mapping that it leaves out. */
static void add_areas(struct core *core, GArray *segments)
{
    g_array_sort(segments, compare_segments);
    g_array_sort(core->mapped, compare_leading_numbers);
    const struct smaps_area *mapped = (const struct smaps_area *)core->mapped->data;
    guint next = 0;
    for (guint i = 0; i < segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(segments, Elf64_Phdr, i);
        if (segment->p_type != PT_LOAD || !segment->p_memsz)
            continue;
        for (; next < core->mapped->len && mapped[next].start < segment->p_vaddr; next++)
            add_area(core, mapped[next], 0);
        bool has_file = next < core->mapped->len && mapped[next].start == segment->p_vaddr;
        add_segment(core, segment, has_file ? mapped[next++] : (struct smaps_area){.name = ""});
    }
    for (; next < core->mapped->len; next++)
        add_area(core, mapped[next], 0);
    core_memory_sort(core->memory);
}

static bool read_segments(struct core *core, const Elf64_Ehdr *header, struct error *error)
{
    uint64_t count = count_segments(core, header);
    if (count > excess(core->size, header->e_phoff) / sizeof(Elf64_Phdr))
        return error_set(error, "%s: is truncated within its table of segments", core->path);
    if (count > MOST_CORE_SEGMENTS)
        return error_set(error, "%s: has more than %d segments", core->path, MOST_CORE_SEGMENTS);
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
    g_array_set_size(segments, (guint)count);
    if (count && !read_at(core, header->e_phoff, segments->data, count * sizeof(Elf64_Phdr)))
        return error_set(error, "%s: cannot read: %s", core->path, strerror(errno));
    for (guint i = 0; i < segments->len; i++)
        if (g_array_index(segments, Elf64_Phdr, i).p_type == PT_NOTE)
            read_notes(core, &g_array_index(segments, Elf64_Phdr, i));
    add_areas(core, segments);
    return core->memory->extents->len > 0 ||
           error_set(error, "%s: %s", core->path,
                     core->whole_size > core->size ? "is truncated before any of its memory"
                     : core->is_damaged            ? "its table of segments is damaged"
                                        : "holds no memory; check the process's coredump_filter");
}

static struct smaps_area *area_to_change(struct frozen_process *process, uint64_t address)
{
    const struct smaps_area *area = address_space_area(&process->space, address);
    return area->end ? (struct smaps_area *)area : NULL;
}

static void name_area(struct frozen_process *process, uint64_t auxv_type, const char *name)
{
    struct smaps_area *area = area_to_change(process, frozen_auxv(process, auxv_type));
    if (area && !area->inode)
        area->name = name;
}

/* Only the module's own headers say which of the mappings that gcore left out are code. */
static void mark_code(struct frozen_process *process, const struct frozen_module *module)
{
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = address_space_segments(&process->space, module->span.start, segments);
    for (size_t i = 0; i < count; i++) {
        struct smaps_area *area = area_to_change(process, module->bias + segments[i].p_vaddr);
        if (area && segments[i].p_flags & PF_X)
            area->executable = true;
    }
}

/* A scan does not read such a mapping in a live process either. */
static bool is_in_a_file(const struct smaps_area *area)
{
    return area->inode && !smaps_is_memory(area) && !g_str_has_prefix(area->name, "/dev/shm/");
}

/* For rising addresses. The search goes on from `next`. */
static const struct frozen_module *module_at(const GArray *modules, uint64_t address, guint *next)
{
    const struct frozen_module *all = (const struct frozen_module *)modules->data;
    while (*next < modules->len && all[*next].span.end <= address)
        ++*next;
    return *next < modules->len && span_holds(all[*next].span, address) ? &all[*next] : NULL;
}

/* Returns how much writable memory stays unknown. Both writers leave out what was never written,
 * which then is as in the module's file. That holds only of a core that has what was written. */
static uint64_t fill_left_out(struct core *core, bool has_written_memory)
{
    struct frozen_process *process = core->process;
    g_autoptr(GMappedFile) file = NULL;
    const struct frozen_module *opened = NULL;
    uint64_t unknown = 0;
    for (guint i = 0, next = 0; i < core->left_out->len; i++) {
        struct span span = g_array_index(core->left_out, struct span, i);
        const struct smaps_area *area = address_space_area(&process->space, span.start);
        const struct frozen_module *module = module_at(process->modules, span.start, &next);
        if (module && module != opened) {
            g_clear_pointer(&file, g_mapped_file_unref);
            file = module->file ? g_mapped_file_new(module->file, FALSE, NULL) : NULL;
            opened = module;
        }
        /* The kernel may have put a mapping into a gap between the module's segments. */
        if (module && !area->inode && area->end < module->span.end)
            module = NULL;
        if (!module || !(has_written_memory || area->executable))
            unknown += area->writable && !is_in_a_file(area) ? span.end - span.start : 0;
        else if (!area->inode)
            core_memory_add_zeros(core->memory, span);
        else if (file &&
                 area->inode == address_space_area(&process->space, module->span.start)->inode)
            core_memory_add_file(core->memory, span, file,
                                 area->offset + (span.start - area->start));
    }
    core_memory_sort(core->memory);
    return unknown;
}

static bool is_left_out(const struct core *core, uint64_t address)
{
    for (guint i = 0; i < core->left_out->len; i++)
        if (span_holds(g_array_index(core->left_out, struct span, i), address))
            return true;
    return !address_space_area(&core->process->space, address)->end;
}

static bool is_blank(const struct address_space *space, uint64_t address)
{
    static const char zeros[SMALLEST_PAGE];
    char bytes[sizeof zeros];
    address_space_read(space, address, bytes, sizeof bytes);
    return memcmp(bytes, zeros, sizeof zeros) == 0;
}

/* gcore may write zeros for a whole mapping that has a guard page inside, as stacks have from glibc
 * 2.42 on. */
static unsigned count_lost_stacks(const struct frozen_process *process)
{
    unsigned count = 0;
    for (guint i = 0; i < process->threads->len; i++) {
        const struct frozen_thread *thread =
            &g_array_index(process->threads, struct frozen_thread, i);
        count += thread->sp && is_blank(&process->space, thread->sp) &&
                 is_blank(&process->space, thread->thread_pointer);
    }
    return count;
}

#define ADD_SENTENCE(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

static void list_missing(const struct core *core, bool has_written_memory, uint64_t unknown)
{
    struct frozen_process *process = core->process;
    if (core->whole_size > core->size)
        ADD_SENTENCE(process->missing,
                     "the core is truncated: it has %s of %s; check ulimit -c and the room on its "
                     "disk",
                     units_size(core->size).text, units_size(core->whole_size).text);
    if (core->is_damaged)
        ADD_SENTENCE(process->missing, "the core is damaged: some segments or notes make no sense");
    unsigned lost = has_written_memory && !process->missing->len ? count_lost_stacks(process) : 0;
    if (lost)
        ADD_SENTENCE(process->missing, "the core lacks the stacks of %u of its threads", lost);
    if (!process->threads->len)
        ADD_SENTENCE(process->missing, "the core has no threads' registers");
    if (!core->mapped->len)
        ADD_SENTENCE(process->notes, "the core does not name the files that were mapped");
    else if (!process->modules->len && core->whole_size <= core->size)
        ADD_SENTENCE(process->notes, "the core is filtered: it has no ELF headers, so no file can "
                                     "be matched with it; set bit 4 of coredump_filter");
    if (!has_written_memory)
        ADD_SENTENCE(process->missing, "the core is filtered: it leaves out the process's private "
                                       "memory; set bit 0 of coredump_filter");
    else if (unknown)
        ADD_SENTENCE(process->missing,
                     "the core leaves out %s of writable memory, which was filtered "
                     "(MADV_DONTDUMP, coredump_filter) or never written",
                     units_size(unknown).text);
}

static void describe(struct core *core, const struct frozen_files *files, uint64_t written_ns)
{
    struct frozen_process *process = core->process;
    name_area(process, AT_RANDOM, "[stack]");
    name_area(process, AT_SYSINFO_EHDR, "[vdso]");
    frozen_find_modules(process, files, written_ns);
    for (guint i = 0; i < process->modules->len; i++)
        mark_code(process, &g_array_index(process->modules, struct frozen_module, i));
    uint64_t in_stack = frozen_auxv(process, AT_RANDOM);
    bool has_written_memory = !in_stack || !is_left_out(core, in_stack);
    list_missing(core, has_written_memory, fill_left_out(core, has_written_memory && in_stack));
    char **arguments = frozen_find_arguments(process);
    if (arguments || !process->command) {
        g_strfreev(process->command);
        process->command = arguments ? arguments : g_new0(char *, 1);
    }
}

bool core_file_open(struct frozen_process *process, const char *path,
                    const struct frozen_files *files, struct error *error)
{
    *process = (struct frozen_process){0};
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "%s: cannot open: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s: is %s", path,
                         S_ISDIR(status.st_mode) ? "a folder, not a core file"
                                                 : "not a regular file; save the core to one");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "%s: cannot open: %s", path, strerror(errno));
    g_autoptr(GArray) mapped = g_array_new(FALSE, FALSE, sizeof(struct smaps_area));
    g_autoptr(GArray) left_out = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct core core = {.process = process,
                        .memory = core_memory_create(fd),
                        .path = path,
                        .size = (uint64_t)status.st_size,
                        .unclaimed = (uint64_t)status.st_size,
                        .mapped = mapped,
                        .left_out = left_out};
    frozen_init(process);
    address_space_open_source(&process->space, &core.memory->source);
    Elf64_Ehdr header = {0};
    if (!read_header(&core, &header, error) || !read_segments(&core, &header, error)) {
        frozen_deinit(process);
        return false;
    }
    describe(&core, files, timespec_ns(status.st_mtim));
    return true;
}
