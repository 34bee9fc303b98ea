#include "recorder/static/modules.h"

#include "boot.h"
#include "recorder/loader/loaded.h"
#include "recorder/static/host.h"

#include <string.h>

enum { MOST_EXPORTS = 2 * BOOT_MOST_SYMBOLS, NAME_SIZE = sizeof host.libc.symbols->name };

struct r_debug modules_list;
struct link_map modules_libc;

static struct link_map executable, recorder, vdso;

/* A System V hash table with one bucket. Symbol zero is none. */
static struct {
    uint32_t bucket_count, symbol_count, bucket, chain[MOST_EXPORTS];
} hash = {1, 1, .bucket = 1};
static Elf64_Sym symbols[MOST_EXPORTS];
static char names[MOST_EXPORTS][NAME_SIZE];

static Elf64_Dyn tags[] = {{DT_HASH, {(uintptr_t)&hash}},
                           {DT_SYMTAB, {(uintptr_t)symbols}},
                           {DT_STRTAB, {(uintptr_t)names}},
                           {DT_NULL, {0}}};

static void add_symbol(const char *name, uintptr_t address, uint64_t size, unsigned type)
{
    uint32_t index = hash.symbol_count;
    if (index == MOST_EXPORTS)
        return;
    hash.symbol_count++;
    hash.chain[index - 1] = index;
    memcpy(names[index], name, strnlen(name, NAME_SIZE - 1));
    symbols[index] =
        (Elf64_Sym){index * NAME_SIZE, ELF64_ST_INFO(STB_GLOBAL, type), 0, SHN_ABS, address, size};
}

void modules_export(const char *name, const void *address)
{
    add_symbol(name, (uintptr_t)address, 0, STT_OBJECT);
}

Elf64_Sym *modules_symbol(size_t index)
{
    return &symbols[index + 1];
}

static void append(struct link_map *module, const char *name, uintptr_t bias, Elf64_Dyn *dynamic)
{
    static struct link_map *last;
    *module = (struct link_map){bias, (char *)name, dynamic, .l_prev = last};
    *(last ? &last->l_next : &modules_list.r_map) = module;
    last = module;
}

static void append_vdso(const Elf64_Ehdr *elf)
{
    const Elf64_Phdr *header = (const Elf64_Phdr *)((uintptr_t)elf + elf->e_phoff);
    for (size_t count = elf->e_phnum; count--; header++)
        if (header->p_type == PT_DYNAMIC)
            append(&vdso, "linux-vdso.so.1", (uintptr_t)elf + header->p_offset - header->p_vaddr,
                   (Elf64_Dyn *)((uintptr_t)elf + header->p_offset));
}

void modules_create(void)
{
    const Elf64_Phdr *dynamic = host_header(PT_DYNAMIC);
    append(&executable, "", host.bias,
           dynamic ? (Elf64_Dyn *)(host.bias + dynamic->p_vaddr) : NULL);
    append(&recorder, host.library, (uintptr_t)&__ehdr_start, _DYNAMIC);
    append(&modules_libc, "", 0, tags);
    if (*host_auxiliary(AT_SYSINFO_EHDR))
        append_vdso((const Elf64_Ehdr *)*host_auxiliary(AT_SYSINFO_EHDR));
    modules_list.r_ldbase = recorder.l_addr;
    for (size_t i = 0; i < host.libc.symbol_count; i++) {
        const struct boot_symbol *symbol = &host.libc.symbols[i];
        add_symbol(symbol->name, host.bias + symbol->address, symbol->size, symbol->type);
    }
}

int modules_iterate(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
    int result = 0;
    for (const struct link_map *link = &executable; link && !result; link = link->l_next) {
        struct loaded_module module;
        if (link == &modules_libc || !loaded_describe(link, &module))
            continue;
        struct dl_phdr_info info = {link->l_addr, link->l_name, module.headers,
                                    .dlpi_phnum = (Elf64_Half)module.header_count};
        if (link == &executable)
            info.dlpi_tls_data = (void *)(arch_thread_pointer() + host.tls_offset);
        result = visit(&info, sizeof info, data);
    }
    return result;
}
