#include "plan/code/module_code.h"

#include "symbols/symbol_table.h"

#include <string.h>

struct segment {
    uint64_t address, size;
    const uint8_t *bytes;
    bool is_code;
};

static const struct segment *segment_at(const struct module_code *code, uint64_t address)
{
    for (size_t i = 0; i < code->segments->len; i++) {
        const struct segment *segment = &g_array_index(code->segments, struct segment, i);
        if (address - segment->address < segment->size)
            return segment;
    }
    return NULL;
}

const uint8_t *module_code_read(const struct module_code *code, uint64_t address, size_t *size)
{
    const struct segment *segment = segment_at(code, address);
    *size = segment ? segment->size - (address - segment->address) : 0;
    return segment ? segment->bytes + (address - segment->address) : NULL;
}

uint64_t module_code_room_at(const struct module_code *code, uint64_t address)
{
    const struct segment *segment = segment_at(code, address);
    return segment && segment->is_code ? segment->address + segment->size - address : 0;
}

bool module_code_decode(struct module_code *code, uint64_t address, struct instruction *decoded)
{
    if (!code->decoder && !code->lacks_decoder)
        code->decoder = decoder_create(code->machine);
    code->lacks_decoder = !code->decoder;
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, address, &size);
    return bytes && code->decoder && decoder_decode(code->decoder, bytes, size, address, decoded);
}

bool module_code_header(const struct module_code *code, uint32_t type, GElf_Phdr *header)
{
    for (int i = 0; gelf_getphdr(code->files.binary->elf, i, header); i++) {
        if (header->p_type == type)
            return true;
    }
    return false;
}

static void read_segments(struct module_code *code)
{
    Elf *elf = code->files.binary->elf;
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
    GElf_Phdr header;
    for (int i = 0; bytes && gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || header.p_offset >= size || header.p_vaddr > INT64_MAX)
            continue;
        struct segment segment = {header.p_vaddr, MIN(header.p_filesz, size - header.p_offset),
                                  bytes + header.p_offset, header.p_flags & PF_X};
        g_array_append_val(code->segments, segment);
    }
}

/* Returns whether the linker marked it as a position-independent executable. */
static bool read_dynamic(struct module_code *code)
{
    GElf_Phdr header;
    size_t size = 0;
    const uint8_t *bytes = module_code_header(code, PT_DYNAMIC, &header)
                               ? module_code_read(code, header.p_vaddr, &size)
                               : NULL;
    uint64_t strings = 0, soname = 0;
    bool is_pie = false;
    for (Elf64_Dyn tag; size >= sizeof tag; size -= sizeof tag, bytes += sizeof tag) {
        memcpy(&tag, bytes, sizeof tag);
        if (tag.d_tag == DT_NULL)
            break;
        if (tag.d_tag == DT_STRTAB)
            strings = tag.d_un.d_ptr;
        if (tag.d_tag == DT_SONAME)
            soname = tag.d_un.d_val;
        is_pie |= tag.d_tag == DT_FLAGS_1 && (tag.d_un.d_val & DF_1_PIE);
        code->has_text_relocations |=
            tag.d_tag == DT_TEXTREL || (tag.d_tag == DT_FLAGS && (tag.d_un.d_val & DF_TEXTREL));
    }
    bytes = soname ? module_code_read(code, strings + soname, &size) : NULL;
    if (bytes && memchr(bytes, '\0', size))
        code->soname = (const char *)bytes;
    return is_pie;
}

static void read_stubs(struct module_code *code)
{
    static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const Elf64_Shdr *header =
            elf64_getshdr(elf_section_named(code->files.binary->elf, names[i]));
        if (!header)
            continue;
        struct plan_range range = {header->sh_addr, header->sh_addr + header->sh_size};
        g_array_append_val(code->stubs, range);
    }
}

bool module_code_is_stub(const struct module_code *code, uint64_t address)
{
    for (size_t i = 0; i < code->stubs->len; i++) {
        const struct plan_range *range = &g_array_index(code->stubs, struct plan_range, i);
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

struct module_code *module_code_open(const struct module *module,
                                     const struct symbolizer_options *options)
{
    struct module_code *code = g_new0(struct module_code, 1);
    code->segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
    code->stubs = g_array_new(FALSE, FALSE, sizeof(struct plan_range));
    struct symbolizer_options offline = *options;
    offline.is_offline = true;
    module_files_init(&code->files, module, &offline);
    const Elf64_Ehdr *header = code->files.binary ? elf64_getehdr(code->files.binary->elf) : NULL;
    if (!header || (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64)) {
        module_code_close(code);
        return NULL;
    }
    code->machine = header->e_machine;
    code->has_all_symbols = code->files.names_level >= SYMBOLS_FUNCTIONS;
    read_segments(code);
    read_stubs(code);
    GElf_Phdr loader;
    bool has_loader = module_code_header(code, PT_INTERP, &loader), is_pie = read_dynamic(code);
    /* Older linkers mark no PIE, and some libraries can be run. */
    code->is_executable = header->e_type == ET_EXEC || is_pie || (has_loader && !code->soname);
    code->is_static = code->is_executable && !has_loader;
    return code;
}

void module_code_close(struct module_code *code)
{
    if (!code)
        return;
    for (size_t i = 0; code->functions && i < code->functions->len; i++)
        g_free(g_array_index(code->functions, struct function, i).flow);
    g_clear_pointer(&code->functions, g_array_unref);
    g_clear_pointer(&code->exits, g_array_unref);
    g_clear_pointer(&code->by_name, g_hash_table_unref);
    g_array_unref(code->segments);
    g_array_unref(code->stubs);
    decoder_destroy(code->decoder);
    module_files_deinit(&code->files);
    g_free(code);
}

static bool is_function(const struct module_code *code, const Elf64_Sym *symbol, const char *name)
{
    int type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    /* Assembly often leaves the type out. "$x" and ".annobin" only mark stretches of code. */
    const struct segment *segment = segment_at(code, symbol->st_value);
    return segment && segment->is_code && *name && *name != '$' && *name != '.' &&
           !g_str_has_prefix(name, "__start_") && !g_str_has_prefix(name, "__stop_");
}

static void visit_file(const struct module_code *code, const struct elf_file *file,
                       enum symbol_kind kind, void (*visit)(const struct code_symbol *, void *),
                       void *context)
{
    Elf_Scn *section = elf_section_of_type(file->elf, SHT_SYMTAB);
    if (!section)
        section = elf_section_of_type(file->elf, SHT_DYNSYM);
    const Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || data->d_type != ELF_T_SYM)
        return;
    const Elf_Data *names =
        elf_getdata(elf_getscn(file->elf, elf64_getshdr(section)->sh_link), NULL);
    const char *first = names ? names->d_buf : NULL;
    const char *end = first ? memrchr(first, '\0', names->d_size) : NULL;
    /* GNU ld lists the hidden symbols that it has made local under a file with no name. */
    bool is_in_file = false;
    for (size_t i = 0; end && i < data->d_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, (const char *)data->d_buf + i * sizeof symbol, sizeof symbol);
        if (symbol.st_name > end - first)
            continue;
        const char *name = first + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
            is_in_file = *name;
        if (kind == SYMBOL_FUNCTION
                ? !is_function(code, &symbol, name)
                : ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
            continue;
        bool is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
        int visibility = ELF64_ST_VISIBILITY(symbol.st_other);
        bool is_hidden = visibility == STV_HIDDEN || visibility == STV_INTERNAL;
        visit(&(struct code_symbol){.name = name,
                                    .address = symbol.st_value,
                                    .size = symbol.st_size,
                                    .is_static = is_local && is_in_file && !is_hidden,
                                    .is_exported = !is_local && !is_hidden,
                                    .is_ifunc = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC},
              context);
    }
}

void module_code_each_symbol(const struct module_code *code,
                             void (*visit)(const struct code_symbol *symbol, void *context),
                             void *context)
{
    if (code->files.names)
        visit_file(code, code->files.names, SYMBOL_FUNCTION, visit, context);
    if (code->files.more_names)
        visit_file(code, code->files.more_names, SYMBOL_FUNCTION, visit, context);
}

size_t symbol_name_length(const char *name)
{
    static const char *const additions[] = {".lto_priv.", ".llvm.", ".__uniq."};
    size_t length = strcspn(name, ".@");
    if (name[length] != '.')
        return length;
    for (size_t i = 0; i < G_N_ELEMENTS(additions); i++) {
        if (!g_str_has_prefix(name + length, additions[i]))
            continue;
        const char *number = name + length + strlen(additions[i]);
        if (!number[strspn(number, "0123456789")])
            return length;
    }
    return strlen(name);
}

struct variable_search {
    const char *name;
    size_t size, count;
    uint64_t address;
};

static void match_variable(const struct code_symbol *symbol, void *context)
{
    struct variable_search *search = context;
    if (symbol->size == search->size && g_str_has_prefix(symbol->name, search->name) &&
        symbol_name_length(symbol->name) == strlen(search->name)) {
        search->address = symbol->address;
        search->count++;
    }
}

uint64_t module_code_find_variable(const struct module_code *code, const char *name, size_t size)
{
    struct variable_search search = {.name = name, .size = size};
    if (code->files.names)
        visit_file(code, code->files.names, SYMBOL_VARIABLE, match_variable, &search);
    return search.count == 1 ? search.address : 0;
}
