#include "symbols/log/fit.h"

enum {
    PAGE_BYTES = 4096,
    LONGEST_CALL = 7, /* On x86-64, without prefixes. */
    MOST_BIASES = 64,
    /* A handler that ends in a tail call returns to a trampoline, which no call precedes. */
    CALLERS_PER_STRAY = 10,
};

bool log_fit_open(struct log_fit *fit, const char *path)
{
    struct elf_file *file = elf_file_open(path);
    if (!file)
        return false;
    size_t size = 0;
    size_t count = 0;
    *fit = (struct log_fit){file, (const uint8_t *)elf_rawfile(file->elf, &size),
                            g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr)), UINT64_MAX};
    elf_getphdrnum(file->elf, &count);
    Elf64_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        fit->first_page = MIN(fit->first_page, segment.p_vaddr / PAGE_BYTES * PAGE_BYTES);
        if ((segment.p_flags & PF_X) && segment.p_offset <= size &&
            segment.p_filesz <= size - segment.p_offset)
            g_array_append_val(fit->code, segment);
    }
    return true;
}

void log_fit_close(struct log_fit *fit)
{
    g_clear_pointer(&fit->file, elf_file_close);
    g_clear_pointer(&fit->code, g_array_unref);
}

/* The byte at `address`, if it is code or just past it, and `room` bytes of code precede it. */
static const uint8_t *code_at(const struct log_fit *fit, uint64_t address, uint64_t room)
{
    for (guint i = 0; i < fit->code->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(fit->code, Elf64_Phdr, i);
        uint64_t offset = address - segment->p_vaddr;
        if (offset >= room && offset <= segment->p_filesz)
            return fit->bytes + segment->p_offset + offset;
    }
    return NULL;
}

/* The length of "FF /2" with this ModR/M byte, and with `sib` after it. */
static int indirect_call_length(uint8_t modrm, uint8_t sib)
{
    int mode = modrm >> 6;
    int base = modrm & 7;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool far = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
    return 2 + has_sib + (far ? 4 : mode);
}

static bool follows_x86_call(const struct log_fit *fit, uint64_t address, const uint8_t *end)
{
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    if (end[-5] == 0xe8 && code_at(fit, address + distance, 0))
        return true;
    for (int length = 2; length <= LONGEST_CALL; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && (start[1] >> 3 & 7) == 2 &&
            indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
            return true;
    }
    return false;
}

/* BL, or BLR and its forms with pointer authentication. */
static bool follows_arm_call(uint64_t address, const uint8_t *end)
{
    uint32_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    return address % sizeof word == 0 &&
           ((word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000);
}

bool log_fit_follows_call(const struct log_fit *fit, uint64_t address)
{
    const uint8_t *end = code_at(fit, address, LONGEST_CALL);
    if (!end)
        return false;
    uint16_t machine = elf64_getehdr(fit->file->elf)->e_machine;
    return machine == EM_X86_64 ? follows_x86_call(fit, address, end)
                                : machine != EM_AARCH64 || follows_arm_call(address, end);
}

static void add_bias(GArray *biases, uint64_t bias)
{
    for (guint i = 0; i < biases->len; i++)
        if (g_array_index(biases, uint64_t, i) == bias)
            return;
    if (bias % PAGE_BYTES == 0 && biases->len < MOST_BIASES)
        g_array_append_val(biases, bias);
}

/* Returns whether the table defines any of the logged symbols. */
static bool add_table_biases(Elf *elf, uint32_t type, GHashTable *by_symbol, GArray *biases)
{
    Elf_Scn *section = elf_section_of_type(elf, type);
    Elf_Data *data = elf_getdata(section, NULL);
    bool found = false;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, elf64_getshdr(section)->sh_link, symbol.st_name);
        const struct logged_caller *caller = name ? g_hash_table_lookup(by_symbol, name) : NULL;
        if (caller && symbol.st_shndx != SHN_UNDEF) {
            add_bias(biases, caller->address - (uint64_t)caller->offset - symbol.st_value);
            found = true;
        }
    }
    return found;
}

static bool add_symbol_biases(const struct log_fit *fit, const GPtrArray *callers, GArray *biases)
{
    g_autoptr(GHashTable) by_symbol = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < callers->len; i++) {
        struct logged_caller *caller = callers->pdata[i];
        if (caller->symbol)
            g_hash_table_insert(by_symbol, (gpointer)caller->symbol, caller);
    }
    if (g_hash_table_size(by_symbol) == 0)
        return false;
    bool exported = add_table_biases(fit->file->elf, SHT_DYNSYM, by_symbol, biases);
    return add_table_biases(fit->file->elf, SHT_SYMTAB, by_symbol, biases) || exported;
}

static bool all_fit(const struct log_fit *fit, const GPtrArray *callers, uint64_t bias,
                    guint strays)
{
    for (guint i = 0; i < callers->len; i++) {
        const struct logged_caller *caller = callers->pdata[i];
        if (!log_fit_follows_call(fit, caller->address - bias) && strays-- == 0)
            return false;
    }
    return true;
}

/* For the absolute addresses of an old glibc: tries every page, and accepts only a sole answer. */
static enum fit_verdict search_bias(const struct log_fit *fit, const GPtrArray *callers,
                                    uint64_t *bias)
{
    uint64_t address = ((const struct logged_caller *)callers->pdata[0])->address;
    int found = 0;
    for (guint i = 0; i < fit->code->len && found < 2; i++) {
        const Elf64_Phdr *segment = &g_array_index(fit->code, Elf64_Phdr, i);
        for (uint64_t at = (address - segment->p_vaddr) % PAGE_BYTES;
             at <= segment->p_filesz && found < 2; at += PAGE_BYTES) {
            if (all_fit(fit, callers, address - segment->p_vaddr - at, 0)) {
                *bias = address - segment->p_vaddr - at;
                found++;
            }
        }
    }
    return found == 0 ? FIT_OTHER_BUILD : found == 1 ? FIT_FOUND : FIT_AMBIGUOUS;
}

enum fit_verdict log_fit_all(const struct log_fit *fit, const GPtrArray *callers,
                             uint64_t loaded_at, uint64_t *bias)
{
    g_autoptr(GArray) biases = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    bool has_symbols = add_symbol_biases(fit, callers, biases);
    if (!has_symbols) {
        add_bias(biases, -fit->first_page); /* From glibc 2.35. */
        add_bias(biases, loaded_at ? loaded_at - fit->first_page : 0);
    }
    for (guint i = 0; i < biases->len; i++) {
        *bias = g_array_index(biases, uint64_t, i);
        if (all_fit(fit, callers, *bias, callers->len / CALLERS_PER_STRAY))
            return FIT_FOUND;
    }
    /* No relative address is this high, and the kernel loads nothing movable this low. */
    bool is_absolute = ((const struct logged_caller *)callers->pdata[0])->address >> 30;
    bool is_movable = elf64_getehdr(fit->file->elf)->e_type == ET_DYN;
    return is_absolute && is_movable && !has_symbols ? search_bias(fit, callers, bias)
                                                     : FIT_OTHER_BUILD;
}

/* How many callers the file explains, or zero if it contradicts those that fall into it. */
static guint count_fitting(const struct log_fit *fit, const GPtrArray *callers, uint64_t bias)
{
    guint inside = 0;
    guint fitting = 0;
    for (guint i = 0; i < callers->len; i++) {
        uint64_t address = ((const struct logged_caller *)callers->pdata[i])->address - bias;
        inside += code_at(fit, address, 0) != NULL;
        fitting += log_fit_follows_call(fit, address);
    }
    return inside - fitting <= inside / CALLERS_PER_STRAY ? fitting : 0;
}

bool log_fit_some(const struct log_fit *fit, const GPtrArray *callers, uint64_t loaded_at,
                  uint64_t *bias)
{
    g_autoptr(GArray) biases = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (elf64_getehdr(fit->file->elf)->e_type == ET_EXEC) {
        add_bias(biases, 0);
    } else if (loaded_at) {
        add_bias(biases, loaded_at - fit->first_page);
        add_bias(biases, (uint32_t)loaded_at - fit->first_page); /* libmtrace cuts addresses. */
    } else {
        add_symbol_biases(fit, callers, biases);
    }
    guint best = 0;
    for (guint i = 0; i < biases->len; i++) {
        guint fitting = count_fitting(fit, callers, g_array_index(biases, uint64_t, i));
        if (fitting > best) {
            best = fitting;
            *bias = g_array_index(biases, uint64_t, i);
        }
    }
    return best > 0;
}
