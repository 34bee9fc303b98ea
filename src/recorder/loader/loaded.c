#include "recorder/loader/loaded.h"

#include "recorder/libc/libc.h"
#include "recorder/loader/dynamic.h"
#include "recorder/support/compiler.h"
#include "recorder/support/os.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

/* glibc's struct dl_find_object. It is looked up by name, so one build runs on any release. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *link_map;
    uint64_t unused[8];
};

static int (*find_object)(uintptr_t address, struct found_object *object);
static char executable_path[PATH_MAX];
static uint64_t executable_modified_ns;

enum { MOST_FIRST_MODULES = 256 };
static const struct link_map *first_modules[MOST_FIRST_MODULES];

static const char deleted_mark[] = " (deleted)";

/* Takes off the kernel's mark for a file that has been removed or replaced, if the path has it. */
static bool drop_deleted_mark(struct text *path)
{
    size_t mark = sizeof deleted_mark - 1;
    if (path->length < mark || !text_starts_with(path->bytes + path->length - mark, deleted_mark) ||
        os_call(faccessat, AT_FDCWD, path->bytes, F_OK) == 0)
        return false;
    path->bytes[path->length -= mark] = '\0';
    return true;
}

static bool add_link_target(struct text *text, const char *link)
{
    size_t room = text->capacity - 1 - text->length;
    long size = os_call(readlinkat, AT_FDCWD, link, text->bytes + text->length, room);
    if (size <= 0)
        return false;
    text->length += size;
    text->bytes[text->length] = '\0';
    return true;
}

void loaded_init(void)
{
    find_object = dynamic_address(dynamic_find("_dl_find_object", libc_first_module()));
    struct text path = text_in(executable_path, sizeof executable_path);
    /* Without a base, the kernel ran the loader itself, which was given the program to load. */
    const char *name = libc_first_module()->l_name;
    if (!*name)
        name = (const char *)getauxval(AT_EXECFN);
    if (!(getauxval(AT_BASE) && add_link_target(&path, "/proc/self/exe")) && name)
        text_add_absolute(&path, name);
    bool is_gone = drop_deleted_mark(&path);
    const struct link_map *link = libc_first_module();
    /* It may be out of reach by its first allocation, after chroot() or setuid(). */
    struct loaded_module executable;
    if (!is_gone && loaded_describe(link, &executable) && !loaded_build_id(&executable).start)
        executable_modified_ns = os_modified_ns(executable_path);
    for (size_t i = 0; link && i < MOST_FIRST_MODULES; link = link->l_next)
        first_modules[i++] = link;
}

bool loaded_came_later(const struct loaded_module *module)
{
    for (size_t i = 0; i < MOST_FIRST_MODULES; i++)
        if (first_modules[i] == module->link_map)
            return false;
    return true;
}

static bool read_elf_header(uintptr_t address, struct loaded_module *module)
{
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)address;
    if (!elf || address % OS_SMALLEST_PAGE || !os_readable(address) ||
        memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    module->headers = (const Elf64_Phdr *)(address + elf->e_phoff);
    module->header_count = elf->e_phnum;
    return os_range_readable((uintptr_t)module->headers, elf->e_phnum * sizeof(Elf64_Phdr));
}

static struct range header_range(const struct loaded_module *module, const Elf64_Phdr *header)
{
    uintptr_t start = module->bias + header->p_vaddr;
    return (struct range){start, start + header->p_memsz};
}

static bool describe(const struct link_map *link_map, uintptr_t first_page,
                     struct loaded_module *module)
{
    *module = (struct loaded_module){link_map, link_map->l_addr, .range.start = UINTPTR_MAX};
    if (link_map == libc_first_module()) {
        module->headers = libc_program_headers(&module->header_count);
    } else if (!read_elf_header(module->bias, module) && !read_elf_header(first_page, module)) {
        return false;
    }
    for (size_t i = 0; i < module->header_count; i++) {
        struct range range = header_range(module, &module->headers[i]);
        if (module->headers[i].p_type == PT_LOAD && range.start < module->range.start)
            module->range.start = range.start;
        if (module->headers[i].p_type == PT_LOAD && range.end > module->range.end)
            module->range.end = range.end;
    }
    return loaded_segment(module, PT_DYNAMIC).start == (uintptr_t)link_map->l_ld;
}

bool loaded_describe(const struct link_map *link_map, struct loaded_module *module)
{
    return describe(link_map, 0, module);
}

static bool holds(const struct link_map *link_map, uintptr_t address, struct loaded_module *module)
{
    return link_map && loaded_describe(link_map, module) && loaded_header_at(module, address);
}

bool loaded_find_by_walking(uintptr_t address, struct loaded_module *module)
{
    enum { MAX_MODULES = 1 << 16 };
    /* Another thread may be unloading something, so every link is probed. Only the module whose
     * start is nearest below the address is read any further. */
    const struct link_map *nearest = NULL, *loader = NULL;
    const struct link_map *link = libc_first_module();
    for (int i = 0; i < MAX_MODULES && os_range_readable((uintptr_t)link, sizeof *link); i++) {
        if (link->l_addr <= address && address < (uintptr_t)link->l_ld + (UINT64_C(1) << 32) &&
            (!nearest || link->l_addr > nearest->l_addr))
            nearest = link;
        if (link->l_addr == libc_loader_base())
            loader = link;
        link = link->l_next;
    }
    /* The kernel leaves the gaps between these two's segments free, and libraries land there. */
    return holds(nearest, address, module) || holds(loader, address, module) ||
           holds(libc_first_module(), address, module);
}

bool loaded_find(uintptr_t address, struct loaded_module *module)
{
    if (!find_object)
        return loaded_find_by_walking(address, module);
    struct found_object object;
    if (find_object(address, &object) != 0 || !describe(object.link_map, object.start, module))
        return false;
    return loaded_header_at(module, address) || loaded_find_by_walking(address, module);
}

struct range loaded_segment(const struct loaded_module *module, uint32_t type)
{
    for (size_t i = 0; i < module->header_count; i++)
        if (module->headers[i].p_type == type)
            return header_range(module, &module->headers[i]);
    return (struct range){0};
}

const Elf64_Phdr *loaded_header_at(const struct loaded_module *module, uintptr_t address)
{
    for (size_t i = 0; i < module->header_count; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        if (header->p_type == PT_LOAD && range_holds(header_range(module, header), address))
            return header;
    }
    return NULL;
}

static struct range find_build_id_note(struct range notes, uintptr_t alignment)
{
    while (notes.start + sizeof(Elf64_Nhdr) <= notes.end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)notes.start;
        uintptr_t start = ((uintptr_t)(note + 1) + note->n_namesz + alignment - 1) & -alignment;
        uintptr_t end = start + note->n_descsz;
        if (end <= notes.end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0)
            return (struct range){start, end};
        notes.start = (end + alignment - 1) & -alignment;
    }
    return (struct range){0};
}

struct range loaded_build_id(const struct loaded_module *module)
{
    struct range id = {0};
    for (size_t i = 0; i < module->header_count && !id.start; i++) {
        const Elf64_Phdr *header = &module->headers[i];
        struct range notes = header_range(module, header);
        if (header->p_type == PT_NOTE && loaded_header_at(module, notes.start))
            id = find_build_id_note(notes, header->p_align == 8 ? 8 : 4);
    }
    return id;
}

/* The program may have changed its directory since it opened the file by a relative name. */
static bool add_mapped_path(const struct loaded_module *module, struct text *path)
{
    const Elf64_Phdr *first = loaded_header_at(module, module->range.start);
    if (!first)
        return false;
    char buffer[64];
    struct text link = text_in(buffer, sizeof buffer);
    text_add(&link, "/proc/self/map_files/");
    text_add_number(&link, module->range.start & -os_page_size(), 16);
    text_add(&link, "-");
    text_add_number(&link, os_round_to_pages(module->range.start + first->p_filesz), 16);
    return add_link_target(path, buffer);
}

void loaded_path(const struct loaded_module *module, struct text *path)
{
    const char *name = module->link_map->l_name;
    if (module->link_map == libc_first_module())
        text_add(path, executable_path);
    else if (module->range.start == getauxval(AT_SYSINFO_EHDR))
        text_add(path, "[vdso]");
    else if ((name[0] == '/' && !text_starts_with(name, "/proc/")) ||
             !add_mapped_path(module, path))
        text_add_absolute(path, name);
    drop_deleted_mark(path);
}

bool loaded_file_is_gone(const struct loaded_module *module, struct text *scratch)
{
    return add_mapped_path(module, scratch) && drop_deleted_mark(scratch);
}

uint64_t loaded_modified_ns(const struct loaded_module *module, const char *path)
{
    return module->link_map == libc_first_module() && executable_modified_ns
               ? executable_modified_ns
               : os_modified_ns(path);
}

const char *loaded_executable_path(void)
{
    return executable_path;
}
