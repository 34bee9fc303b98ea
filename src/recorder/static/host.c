#include "recorder/static/host.h"

#include "recorder/support/os.h"

#include <string.h>

struct host host;

uintptr_t *host_auxiliary(uint64_t type)
{
    static uintptr_t absent;
    for (Elf64_auxv_t *entry = host.auxiliary; entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return &entry->a_un.a_val;
    return &absent;
}

static Elf64_Phdr *find_header(uintptr_t first, size_t count, uint32_t type)
{
    for (Elf64_Phdr *header = (Elf64_Phdr *)first; count--; header++)
        if (header->p_type == type)
            return header;
    return NULL;
}

Elf64_Phdr *host_header(uint32_t type)
{
    return find_header(*host_auxiliary(AT_PHDR), *host_auxiliary(AT_PHNUM), type);
}

const Elf64_Phdr *host_guest_header(uint32_t type)
{
    return find_header((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff, __ehdr_start.e_phnum, type);
}

const struct boot_symbol *host_symbol(const char *name)
{
    for (size_t i = 0; i < host.libc.symbol_count; i++)
        if (strcmp(host.libc.symbols[i].name, name) == 0)
            return &host.libc.symbols[i];
    return NULL;
}

void *host_address(const char *name)
{
    const struct boot_symbol *symbol = host_symbol(name);
    return symbol ? (void *)(host.bias + symbol->address) : NULL;
}

uint64_t host_tag(const Elf64_Dyn *entry, int64_t tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag ? entry->d_un.d_val : 0;
}

static const Elf64_Phdr *segment_at(const void *address)
{
    const Elf64_Phdr *header = (const Elf64_Phdr *)*host_auxiliary(AT_PHDR);
    for (size_t count = *host_auxiliary(AT_PHNUM); header && count--; header++)
        if (header->p_type == PT_LOAD &&
            (uintptr_t)address - host.bias - header->p_vaddr < header->p_memsz)
            return header;
    return NULL;
}

struct hold_range host_libc_data(void)
{
    const Elf64_Phdr *segment = segment_at(host_address("environ"));
    uintptr_t start = segment ? host.bias + segment->p_vaddr : 0;
    return (struct hold_range){start & -sizeof start, segment ? start + segment->p_memsz : 0};
}

bool host_write(void *address, const void *bytes, size_t size)
{
    uintptr_t start = (uintptr_t)address & -*host_auxiliary(AT_PAGESZ);
    size_t span = (uintptr_t)address + size - start;
    const Elf64_Phdr *segment = segment_at(address);
    if (!segment)
        return false;
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (os_call(mprotect, start, span, protection | PROT_WRITE) != 0)
        return false;
    memcpy(address, bytes, size);
    __builtin___clear_cache(address, (char *)address + size);
    os_call(mprotect, start, span, protection);
    return true;
}
