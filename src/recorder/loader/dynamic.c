#include "recorder/loader/dynamic.h"

#include "recorder/libc/libc.h"

#include <sys/auxv.h>

enum { VERSION_HIDDEN = 0x8000 };

struct symbol_table {
    Elf64_Sym *symbols;
    const char *names;
    const uint16_t *versions;
};

static uint64_t tag_value(const struct link_map *module, int64_t tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these in place, unless the section is read-only, as the vDSO's is. */
static void *tag_pointer(const struct link_map *module, int64_t tag)
{
    uint64_t value = tag_value(module, tag);
    return (void *)(value && value < module->l_addr ? value + module->l_addr : value);
}

/* A sanitizer's strcmp may allocate, and there is no allocator until these lookups are done. */
static bool same_name(const char *one, const char *other)
{
    while (*one && *one == *other)
        one++, other++;
    return *one == *other;
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           !(table->versions && table->versions[index] & VERSION_HIDDEN) &&
           same_name(table->names + symbol->st_name, name);
}

static uint32_t search_gnu_hash(const struct symbol_table *table, const uint32_t *header,
                                const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint32_t bucket_count = header[0];
    uint32_t first_hashed = header[1];
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; index; index++) {
        uint32_t chained = buckets[bucket_count + index - first_hashed];
        if ((chained | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (chained & 1)
            break;
    }
    return 0;
}

static uint32_t search_sysv_hash(const struct symbol_table *table, const uint32_t *header,
                                 const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = header[0];
    uint32_t index = bucket_count ? header[2 + hash % bucket_count] : 0;
    while (index && !defines(table, index, name))
        index = header[2 + bucket_count + index];
    return index;
}

static struct definition find_in(const char *name, const struct link_map *module,
                                 const uint16_t *versions)
{
    struct symbol_table table = {tag_pointer(module, DT_SYMTAB), tag_pointer(module, DT_STRTAB),
                                 versions};
    const uint32_t *gnu_hash = tag_pointer(module, DT_GNU_HASH);
    const uint32_t *sysv_hash = gnu_hash ? NULL : tag_pointer(module, DT_HASH);
    if (!table.symbols || !table.names || !(gnu_hash || sysv_hash))
        return (struct definition){0};
    uint32_t index = gnu_hash ? search_gnu_hash(&table, gnu_hash, name)
                              : search_sysv_hash(&table, sysv_hash, name);
    return index ? (struct definition){module, &table.symbols[index]} : (struct definition){0};
}

struct definition dynamic_find_in(const char *name, const struct link_map *module)
{
    return find_in(name, module, tag_pointer(module, DT_VERSYM));
}

struct definition dynamic_find_any_version_in(const char *name, const struct link_map *module)
{
    return find_in(name, module, NULL);
}

struct definition dynamic_find(const char *name, const struct link_map *first)
{
    struct definition found = {0};
    for (const struct link_map *module = first; module && !found.symbol; module = module->l_next)
        found = dynamic_find_in(name, module);
    return found;
}

void *dynamic_address(struct definition definition)
{
    if (!definition.symbol)
        return NULL;
    void *address = (void *)(definition.module->l_addr + definition.symbol->st_value);
    if (ELF64_ST_TYPE(definition.symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(uint64_t))address)(getauxval(AT_HWCAP));
    return address;
}

/* The table has no stated length, but its last symbol ends the last chain of the hash table. */
static size_t count_symbols(const struct link_map *module)
{
    const uint32_t *header = tag_pointer(module, DT_GNU_HASH);
    if (!header) {
        header = tag_pointer(module, DT_HASH);
        return header ? header[1] : 0;
    }
    const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
    uint32_t last = 0;
    for (uint32_t i = header[0]; i > 0 && !last; i--)
        last = buckets[i - 1];
    while (last && !(buckets[header[0] + last - header[1]] & 1))
        last++;
    return last ? last + 1 : 0;
}

struct dynamic_exports dynamic_exports(const struct link_map *module)
{
    const Elf64_Sym *symbols = tag_pointer(module, DT_SYMTAB);
    const char *names = tag_pointer(module, DT_STRTAB);
    if (!symbols || !names)
        return (struct dynamic_exports){0};
    return (struct dynamic_exports){symbols, names, count_symbols(module),
                                    tag_value(module, DT_STRSZ)};
}

struct dynamic_function dynamic_function_at(uintptr_t address, const struct link_map *module)
{
    struct dynamic_exports exports = dynamic_exports(module);
    const Elf64_Sym *symbols = exports.symbols;
    for (size_t i = 0; i < exports.count; i++) {
        uintptr_t start = module->l_addr + symbols[i].st_value;
        if (address - start < symbols[i].st_size && symbols[i].st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
            return (struct dynamic_function){exports.names + symbols[i].st_name, start,
                                             start + symbols[i].st_size};
    }
    return (struct dynamic_function){0};
}

bool dynamic_imports(const struct link_map *module, const char *name)
{
    const Elf64_Sym *symbols = tag_pointer(module, DT_SYMTAB);
    const char *names = tag_pointer(module, DT_STRTAB);
    size_t count = symbols && names ? count_symbols(module) : 0;
    for (size_t i = 0; i < count; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && same_name(names + symbols[i].st_name, name))
            return true;
    return false;
}

void dynamic_relocations(const struct link_map *module, struct relocations tables[2])
{
    size_t relative_count = tag_value(module, DT_RELACOUNT);
    const Elf64_Rela *entries = tag_pointer(module, DT_RELA);
    size_t count = tag_value(module, DT_RELASZ) / sizeof *entries;
    tables[0] = (struct relocations){tag_pointer(module, DT_JMPREL),
                                     tag_value(module, DT_PLTRELSZ) / sizeof *entries};
    tables[1] = count > relative_count
                    ? (struct relocations){entries + relative_count, count - relative_count}
                    : (struct relocations){0};
}

bool dynamic_needs_library(const struct link_map *module)
{
    /* The value is a name's place, and only the empty name's is zero. */
    return tag_value(module, DT_NEEDED) != 0;
}

const struct link_map *dynamic_self(void)
{
    const struct link_map *module = libc_first_module();
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    return module;
}
