#include "plan/code/functions.h"

#include "base/compare.h"
#include "symbols/symbol_table.h"

#include <dwarf.h>
#include <string.h>

/* Hashing the long names of C++ and Rust would take longer than searching for the few asked for. */
enum { LONGEST_HASHED_NAME = 48 };

static void add_symbol(const struct code_symbol *symbol, void *context)
{
    struct module_code *code = context;
    uint64_t room = module_code_room_at(code, symbol->address);
    if (!room)
        return;
    struct function function = {.start = symbol->address,
                                .end = symbol->address + MIN(symbol->size, room),
                                .name = symbol->name,
                                .is_static = symbol->is_static,
                                .is_exported = symbol->is_exported,
                                .is_ifunc = symbol->is_ifunc};
    g_array_append_val(code->functions, function);
    size_t length = symbol_name_length(symbol->name);
    if (!length || length > LONGEST_HASHED_NAME)
        return;
    char *name = g_strndup(symbol->name, length);
    if (!symbol->is_static || !g_hash_table_contains(code->by_name, name))
        g_hash_table_insert(code->by_name, name, GSIZE_TO_POINTER(symbol->address));
    else
        g_free(name);
}

/* Zero unless the FDE has the usual form, with 32-bit distances. */
static uint64_t size_in_fde(const struct module_code *code, uint64_t address, uint64_t start)
{
    struct {
        uint32_t length, cie;
        int32_t start;
        uint32_t size;
    } fde;
    size_t size = 0;
    const uint8_t *bytes = module_code_read(code, address, &size);
    if (size < sizeof fde)
        return 0;
    memcpy(&fde, bytes, sizeof fde);
    return address + offsetof(__typeof__(fde), start) + fde.start == start ? fde.size : 0;
}

/* The index of the unwind tables lists where functions start. Linkers write it in one form. */
static void add_unnamed(struct module_code *code)
{
    static const uint8_t form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { TABLE = 12, ROW = 8 };
    GElf_Phdr header;
    size_t size = 0;
    const uint8_t *bytes = module_code_header(code, PT_GNU_EH_FRAME, &header)
                               ? module_code_read(code, header.p_vaddr, &size)
                               : NULL;
    if (size < TABLE || memcmp(bytes, form, sizeof form) != 0)
        return;
    for (size_t at = TABLE; at + ROW <= MIN(size, header.p_filesz); at += ROW) {
        int32_t row[2];
        memcpy(row, bytes + at, sizeof row);
        uint64_t start = header.p_vaddr + row[0];
        add_symbol(&(struct code_symbol){.name = "",
                                         .address = start,
                                         .size = size_in_fde(code, header.p_vaddr + row[1], start)},
                   code);
    }
}

static void merge_aliases(GArray *functions)
{
    struct function *all = (struct function *)functions->data;
    size_t count = 0;
    for (size_t i = 0; i < functions->len; i++) {
        if (!count || all[count - 1].start != all[i].start) {
            all[count++] = all[i];
            continue;
        }
        struct function *kept = &all[count - 1];
        kept->end = MAX(kept->end, all[i].end);
        if (*all[i].name)
            kept->name = *kept->name ? symbol_better_known(kept->name, all[i].name) : all[i].name;
        kept->is_static &= all[i].is_static;
        kept->is_exported |= all[i].is_exported;
        kept->is_ifunc |= all[i].is_ifunc;
    }
    g_array_set_size(functions, count);
}

struct function *module_code_functions(struct module_code *code, size_t *count)
{
    if (!code->functions) {
        code->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
        code->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        module_code_each_symbol(code, add_symbol, code);
        if (!code->has_all_symbols)
            add_unnamed(code);
        g_array_sort(code->functions, compare_leading_numbers);
        merge_aliases(code->functions);
        struct function *all = (struct function *)code->functions->data;
        for (size_t i = 0; i < code->functions->len; i++) {
            if (all[i].end != all[i].start)
                continue;
            all[i].end += module_code_room_at(code, all[i].start);
            if (i + 1 < code->functions->len)
                all[i].end = MIN(all[i].end, all[i + 1].start);
        }
    }
    *count = code->functions->len;
    return (struct function *)code->functions->data;
}

struct function *module_code_function_at(struct module_code *code, uint64_t address)
{
    size_t low = 0, high = 0;
    struct function *all = module_code_functions(code, &high);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < all[low - 1].end ? &all[low - 1] : NULL;
}

struct name_search {
    const char *name;
    size_t length;
    uint64_t address;
};

static void match_name(const struct code_symbol *symbol, void *context)
{
    struct name_search *search = context;
    if (strncmp(symbol->name, search->name, search->length) == 0 &&
        symbol_name_length(symbol->name) == search->length &&
        (!search->address || !symbol->is_static))
        search->address = symbol->address;
}

struct function *module_code_find(struct module_code *code, const char *name)
{
    size_t count = 0;
    module_code_functions(code, &count);
    struct name_search search = {name, strlen(name),
                                 GPOINTER_TO_SIZE(g_hash_table_lookup(code->by_name, name))};
    if (!search.address && search.length > LONGEST_HASHED_NAME)
        module_code_each_symbol(code, match_name, &search);
    return search.address ? module_code_function_at(code, search.address) : NULL;
}
