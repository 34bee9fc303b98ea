#include "recorder/loader/symbol_file.h"

#include "recorder/libc/libc.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/os.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct file {
    const char *bytes;
    size_t size;
};

/* The loader has checked nothing of the sections. */
static const void *part_of(struct file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

static uint64_t search_table(struct file file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                             const char *name)
{
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    size_t length = strlen(name) + 1;
    for (size_t i = 0; symbols && names && i < table->sh_size / sizeof *symbols; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx != SHN_UNDEF &&
            symbols[i].st_name + length <= strings->sh_size &&
            memcmp(names + symbols[i].st_name, name, length) == 0)
            return symbols[i].st_value;
    return 0;
}

static uint64_t search_file(struct file file, const struct loaded_module *module, const char *name)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    size_t headers_size = module->header_count * sizeof *module->headers;
    const void *headers = header ? part_of(file, header->e_phoff, headers_size) : NULL;
    /* The kernel may have run the loader, which was given the program. */
    if (!headers || memcmp(headers, module->headers, headers_size) != 0)
        return 0;
    const Elf64_Shdr *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            return search_table(file, &sections[i], &sections[sections[i].sh_link], name);
    return 0;
}

void *symbol_file_find_function(const char *name)
{
    struct loaded_module module;
    if (!loaded_describe(libc_first_module(), &module))
        return NULL;
    long fd = os_call(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct stat status = {0};
    os_call(fstat, fd, &status);
    long bytes = os_call(mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    os_call(close, fd);
    if (os_failed(bytes))
        return NULL;
    uint64_t value = search_file((struct file){(const char *)bytes, status.st_size}, &module, name);
    os_call(munmap, bytes, status.st_size);
    return value ? (void *)(module.bias + value) : NULL;
}
