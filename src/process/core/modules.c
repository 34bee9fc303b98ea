#include "process/core/modules.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/reader.h"
#include "base/text.h"
#include "process/core/notes.h"
#include "process/procfs/proc_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD_SIZE = 4096, LARGEST_NOTES = 1024 };

/* What the process has of a module's file. */
struct head {
    union {
        Elf64_Ehdr file;
        uint8_t bytes[HEAD_SIZE];
    };
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t segment_count;
    uint8_t id[LARGEST_NOTES];
    uint64_t id_offset, id_size; /* In the file. */
};

static bool read_head(const struct address_space *space, uint64_t base, struct head *head)
{
    const Elf64_Ehdr *file = &head->file;
    if (!address_space_read(space, base, head->bytes, HEAD_SIZE) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    head->segment_count = MIN(file->e_phnum, MOST_SEGMENTS);
    head->id_size = 0;
    return address_space_read(space, base + file->e_phoff, head->segments,
                              head->segment_count * sizeof(Elf64_Phdr));
}

/* False if the file is only mapped as data. */
static bool place(const struct address_space *space, const struct smaps_area *first,
                  const struct head *head, struct frozen_module *module)
{
    for (size_t i = 0; i < head->segment_count; i++) {
        const Elf64_Phdr *segment = &head->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!module->span.end)
            module->bias = first->start - (segment->p_vaddr - segment->p_offset);
        uint64_t start = module->bias + segment->p_vaddr;
        const struct smaps_area *area = address_space_area(space, start);
        /* Code may have been moved to huge pages, which have no file. */
        if (first->inode && segment->p_filesz && segment->p_flags & PF_W &&
            (area->inode != first->inode || !area->end ||
             area->offset + (start - area->start) != segment->p_offset))
            return false;
        module->span.end = MAX(module->span.end, start + segment->p_memsz);
    }
    return module->span.end > module->span.start;
}

static void read_build_id(const struct address_space *space, uint64_t bias, struct head *head)
{
    for (size_t i = 0; i < head->segment_count; i++) {
        const Elf64_Phdr *segment = &head->segments[i];
        uint8_t bytes[LARGEST_NOTES];
        struct reader notes = {bytes, .size = MIN(segment->p_filesz, sizeof bytes)};
        if (segment->p_type != PT_NOTE ||
            !address_space_read(space, bias + segment->p_vaddr, bytes, notes.size))
            continue;
        for (struct note note; note_next(&notes, &note);) {
            if (note.type == NT_GNU_BUILD_ID && note_is_of(&note, "GNU")) {
                head->id_size = note.content.size;
                head->id_offset = segment->p_offset + (uint64_t)(note.content.bytes - bytes);
                memcpy(head->id, note.content.bytes, head->id_size);
                return;
            }
        }
    }
}

static bool file_has(int fd, uint64_t offset, const void *bytes, size_t size)
{
    uint8_t found[HEAD_SIZE];
    return pread(fd, found, size, (off_t)offset) == (ssize_t)size && !memcmp(found, bytes, size);
}

/* A file of debug information has the build id too, but other segments. */
static bool is_same_build(const char *path, const struct head *head, uint64_t moment_ns)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (!head->id_size)
        return timespec_ns(status.st_mtim) <= moment_ns && file_has(fd, 0, head->bytes, HEAD_SIZE);
    return file_has(fd, head->id_offset, head->id, head->id_size) &&
           file_has(fd, head->file.e_phoff, head->segments,
                    head->segment_count * sizeof(Elf64_Phdr));
}

static char *find_file(uint32_t pid, const struct smaps_area *first, const char *path,
                       const struct head *head, const char *sysroot, uint64_t moment_ns)
{
    g_autofree char *mapping =
        g_strdup_printf("/proc/%u/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", pid,
                        first->start, first->end);
    g_autofree char *copy = sysroot ? g_build_filename(sysroot, path, NULL) : NULL;
    g_autofree char *rooted = pid ? proc_rooted(pid, path) : NULL;
    g_autofree char *program = pid ? proc_path(pid, "exe") : NULL;
    if (is_same_build(copy, head, UINT64_MAX))
        return g_steal_pointer(&copy);
    const char *places[] = {path, rooted, program, pid ? mapping : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (is_same_build(places[i], head, moment_ns))
            return g_strdup(places[i]);
    return NULL;
}

static char *without_deleted(const char *name)
{
    static const char mark[] = " (deleted)";
    return g_strndup(name, strlen(name) - (g_str_has_suffix(name, mark) ? strlen(mark) : 0));
}

static void note_lost_files(struct frozen_process *process, const struct frozen_files *files,
                            bool has_used_executable)
{
    const char *first = NULL;
    unsigned count = 0;
    for (guint i = 0; i < process->modules->len; i++) {
        const struct frozen_module *module =
            &g_array_index(process->modules, struct frozen_module, i);
        if (!module->file && *module->path && (count++ == 0 || module->is_program))
            first = module->path;
    }
    if (files->executable && !has_used_executable)
        g_ptr_array_add(process->notes,
                        g_strdup_printf("%s is not the build that the process ran, and is not used",
                                        files->executable));
    g_autofree char *others = count > 1 ? g_strdup_printf(" and %u more", count - 1) : g_strdup("");
    if (count)
        g_ptr_array_add(
            process->notes,
            g_strdup_printf("found no file of the same build for %s%s; name the "
                            "program with --exe, or a copy of its system with --sysroot",
                            first, others));
}

void frozen_find_modules(struct frozen_process *process, const struct frozen_files *files,
                         uint64_t moment_ns)
{
    const struct address_space *space = &process->space;
    uint64_t entry = frozen_auxv(process, AT_ENTRY), done = 0;
    bool has_names = false, has_used_executable = false;
    for (guint i = 0; i < space->map.areas->len; i++)
        has_names |= smaps_area(&space->map, i)->inode != 0;
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        struct frozen_module module = {.span.start = area->start};
        struct head head;
        /* Reading a device has effects. */
        if (area->start < done || area->offset || area->shared || !area->readable ||
            (has_names && !area->inode) ||
            (g_str_has_prefix(area->name, "/dev/") && !g_str_has_prefix(area->name, "/dev/shm/")) ||
            !read_head(space, area->start, &head) || !place(space, area, &head, &module))
            continue;
        read_build_id(space, module.bias, &head);
        module.path = without_deleted(area->name);
        module.build_id = head.id_size ? text_of_bytes(head.id, head.id_size) : NULL;
        bool is_named = is_same_build(files->executable, &head, UINT64_MAX);
        module.is_program = entry ? span_holds(module.span, entry) : is_named;
        module.file =
            is_named ? g_strdup(files->executable)
                     : find_file(space->pid, area, module.path, &head, files->sysroot, moment_ns);
        has_used_executable |= is_named;
        g_array_append_val(process->modules, module);
        done = module.span.end;
    }
    process->executable = without_deleted(address_space_area(space, entry)->name);
    note_lost_files(process, files, has_used_executable);
}
