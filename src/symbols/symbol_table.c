#include "symbols/symbol_table.h"

#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/range_table.h"

#include <string.h>

/* How far a function of assembly that gives no size is believed to reach. */
enum { LONGEST_UNSIZED = 128 };

struct symbol_table {
    struct range_table ranges; /* To a name. */
    struct range_table unsized;
    uint64_t go_start, go_end; /* The code that Go compiled. */
    GHashTable *demangled;
    GStringChunk *names;
    GString *scratch;
};

static bool is_of_kind(const Elf64_Sym *symbol, enum symbol_kind kind)
{
    int type = ELF64_ST_TYPE(symbol->st_info);
    /* Assembly often leaves the type out. */
    bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && symbol->st_name != 0 &&
           (kind == SYMBOL_FUNCTION ? is_code : type == STT_OBJECT);
}

static const char *name_of(const struct range *range)
{
    return (const char *)(uintptr_t)range->value;
}

static void note_go_code(struct symbol_table *table, const Elf64_Sym *symbol, const char *name)
{
    if (strcmp(name, "runtime.text") == 0)
        table->go_start = symbol->st_value;
    else if (strcmp(name, "runtime.etext") == 0)
        table->go_end = symbol->st_value;
}

/* Such as musl's _start, __clone and __restore_rt. Of local ones, which may be mere labels, only
 * crtbegin.o's constructor counts: in a static program it allocates. */
static void add_unsized(struct symbol_table *table, Elf *elf, const Elf64_Sym *symbol,
                        const char *name)
{
    bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || strcmp(name, "_start") == 0;
    bool was_global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL ||
                      ELF64_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN;
    const Elf64_Shdr *section = is_function && (was_global || strcmp(name, "frame_dummy") == 0)
                                    ? elf64_getshdr(elf_getscn(elf, symbol->st_shndx))
                                    : NULL;
    if (section)
        range_table_add(
            &table->unsized, symbol->st_value,
            MIN(symbol->st_value + LONGEST_UNSIZED, section->sh_addr + section->sh_size),
            (uintptr_t)name);
}

void symbol_table_add_file(struct symbol_table *table, Elf *elf, enum symbol_kind kind)
{
    Elf_Scn *section = elf_section_of_type(elf, SHT_SYMTAB);
    bool has_all = section;
    if (!section)
        section = elf_section_of_type(elf, SHT_DYNSYM);
    const Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || data->d_type != ELF_T_SYM)
        return;
    const Elf_Data *names = elf_getdata(elf_getscn(elf, elf64_getshdr(section)->sh_link), NULL);
    const char *first = names ? names->d_buf : NULL;
    const char *end = first ? memrchr(first, '\0', names->d_size) : NULL;
    bool is_go = elf_section_named(elf, ".go.buildinfo");
    const Elf64_Sym *symbols = data->d_buf;
    for (size_t i = 0; end && i < data->d_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (symbol->st_name >= end - first)
            continue;
        if (is_go)
            note_go_code(table, symbol, first + symbol->st_name);
        if (is_of_kind(symbol, kind))
            range_table_add(&table->ranges, symbol->st_value, symbol->st_value + symbol->st_size,
                            (uintptr_t)(first + symbol->st_name));
        if (has_all && kind == SYMBOL_FUNCTION && !symbol->st_size && is_of_kind(symbol, kind))
            add_unsized(table, elf, symbol, first + symbol->st_name);
    }
}

void symbol_table_add_lines(struct symbol_table *table, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        char *rest = NULL;
        uint64_t start = g_ascii_strtoull(lines, &rest, 16);
        uint64_t size = g_ascii_strtoull(rest, &rest, 16);
        if (++rest < end)
            range_table_add(&table->ranges, start, start + size,
                            (uintptr_t)g_string_chunk_insert_len(table->names, rest, end - rest));
    }
}

struct symbol_table *symbol_table_create(Elf *elf, enum symbol_kind kind)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    *table = (struct symbol_table){.demangled = g_hash_table_new(NULL, NULL),
                                   .names = g_string_chunk_new(1 << 16),
                                   .scratch = g_string_new(NULL)};
    if (elf)
        symbol_table_add_file(table, elf, kind);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    range_table_deinit(&table->ranges);
    range_table_deinit(&table->unsized);
    g_hash_table_unref(table->demangled);
    g_string_chunk_free(table->names);
    g_string_free(table->scratch, TRUE);
    g_free(table);
}

/* Internal aliases have more underscores in front, or else are longer: fopen64, cfree, f.cold. */
const char *symbol_better_known(const char *first, const char *second)
{
    if (!first || !second)
        return first ? first : second;
    size_t a = strspn(first, "_"), b = strspn(second, "_");
    if (a == b) {
        a = strcspn(first, "@");
        b = strcspn(second, "@");
    }
    if (a == b)
        return strcmp(first, second) <= 0 ? first : second;
    return a < b ? first : second;
}

static struct symbol find_in(struct range_table *ranges, uint64_t address)
{
    struct symbol best = {0};
    for (const struct range *alias = range_table_find(ranges, address); alias;
         alias = range_table_next(ranges, alias, address))
        best = (struct symbol){alias->start, symbol_better_known(best.name, name_of(alias))};
    return best;
}

struct symbol symbol_table_find(struct symbol_table *table, uint64_t address)
{
    struct symbol symbol = find_in(&table->ranges, address);
    if (symbol.name)
        return symbol;
    /* One without a size ends where another starts. */
    symbol = find_in(&table->unsized, address);
    for (uint64_t at = symbol.start; symbol.name && at < address; at++)
        if (range_table_find(&table->ranges, at))
            return (struct symbol){0};
    return symbol;
}

void symbol_table_list_names(struct symbol_table *table, uint64_t address, GPtrArray *names)
{
    for (const struct range *alias = range_table_find(&table->ranges, address); alias;
         alias = range_table_next(&table->ranges, alias, address))
        g_ptr_array_add(names, (char *)name_of(alias));
}

const char *symbol_table_function(struct symbol_table *table, uint64_t address)
{
    const char *symbol = symbol_table_find(table, address).name;
    if (!symbol || address < table->go_start || address >= table->go_end)
        return symbol_table_demangle(table, symbol);
    /* Go's dots are all the name's own, but for the one that marks assembly's calling convention.
     */
    g_string_assign(table->scratch, symbol);
    if (g_str_has_suffix(symbol, ".abi0"))
        g_string_truncate(table->scratch, table->scratch->len - strlen(".abi0"));
    return g_string_chunk_insert_const(table->names, table->scratch->str);
}

const char *symbol_table_demangle(struct symbol_table *table, const char *symbol)
{
    if (!symbol)
        return NULL;
    char *name = g_hash_table_lookup(table->demangled, symbol);
    if (!name) {
        symbol_demangle(symbol, table->scratch);
        name = g_string_chunk_insert(table->names, table->scratch->str);
        g_hash_table_insert(table->demangled, (char *)symbol, name);
    }
    return *name ? name : NULL;
}
