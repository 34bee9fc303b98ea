#include "symbols/elf_file.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_EMBEDDED_BYTES = 256 << 20 };

int regular_file_open(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool is_supported(Elf *elf)
{
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    return header && header->e_ident[EI_DATA] == ELFDATA2LSB;
}

struct elf_file *elf_file_open(const char *path)
{
    CLEANUP(fd_close) int fd = regular_file_open(path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* Without its descriptor, libelf has the contents only if it has mapped them. */
    if (!is_supported(elf) || elf_cntl(elf, ELF_C_FDDONE) != 0 || !elf_rawfile(elf, NULL)) {
        elf_end(elf);
        return NULL;
    }
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    struct elf_file *file = g_rc_box_new(struct elf_file);
    *file = (struct elf_file){
        .elf = elf,
        .path = g_strdup(path),
        .build_id = id_size > 0 ? text_of_bytes(id, id_size) : NULL,
        .modified_ns = timespec_ns(status.st_mtim),
    };
    return file;
}

/* Returns NULL if it is damaged or too large. */
static void *unpack_xz(const Elf_Data *packed, size_t *size)
{
    lzma_stream stream = {.next_in = packed->d_buf, .avail_in = packed->d_size};
    g_autofree uint8_t *bytes = NULL;
    lzma_ret result = lzma_stream_decoder(&stream, MOST_EMBEDDED_BYTES, 0);
    for (size_t room = 1 << 16; result == LZMA_OK && room <= MOST_EMBEDDED_BYTES; room *= 2) {
        bytes = g_realloc(bytes, room);
        stream.next_out = bytes + stream.total_out;
        stream.avail_out = room - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    *size = stream.total_out;
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? g_steal_pointer(&bytes) : NULL;
}

struct elf_file *elf_file_open_embedded(const struct elf_file *outer)
{
    const Elf_Data *packed = elf_rawdata(elf_section_named(outer->elf, ".gnu_debugdata"), NULL);
    size_t size = 0;
    g_autofree char *memory = packed && packed->d_buf ? unpack_xz(packed, &size) : NULL;
    Elf *elf = memory ? elf_memory(memory, size) : NULL;
    if (!is_supported(elf) || !elf_section_of_type(elf, SHT_SYMTAB)) {
        elf_end(elf);
        return NULL;
    }
    struct elf_file *file = g_rc_box_new(struct elf_file);
    *file = (struct elf_file){.elf = elf, .memory = g_steal_pointer(&memory)};
    return file;
}

static void elf_file_deinit(void *data)
{
    struct elf_file *file = data;
    elf_end(file->elf);
    g_free(file->memory);
    g_free(file->path);
    g_free(file->build_id);
}

void elf_file_close(struct elf_file *file)
{
    if (file)
        g_rc_box_release_full(file, elf_file_deinit);
}

void elf_file_drop_part(const void *bytes, size_t size)
{
    size_t lead = (uintptr_t)bytes % (size_t)getpagesize();
    madvise((char *)bytes - lead, lead + size, MADV_DONTNEED);
}

void elf_file_drop_pages(const struct elf_file *file)
{
    size_t size = 0;
    const char *bytes = file && !file->memory ? elf_rawfile(file->elf, &size) : NULL;
    if (bytes)
        elf_file_drop_part(bytes, size);
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type != SHT_NOBITS && header->sh_size > 0 &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type == type)
            return section;
    }
    return NULL;
}

Elf_Scn *elf_debug_section(Elf *elf, const char *name)
{
    g_autofree char *usual = g_strconcat(".debug_", name, NULL);
    g_autofree char *older = g_strconcat(".zdebug_", name, NULL);
    Elf_Scn *section = elf_section_named(elf, usual);
    return section ? section : elf_section_named(elf, older);
}

uint64_t elf_code_start(Elf *elf)
{
    uint64_t start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && (header->sh_flags & SHF_EXECINSTR))
            start = MIN(start, header->sh_addr);
    }
    return start;
}
