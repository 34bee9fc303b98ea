#include "plan/frames/uncovered.h"

#include "base/reader.h"
#include "ledger/plan_layout.h"
#include "symbols/elf_file.h"

#include <string.h>

enum { USUAL_ALIGNMENT = 16, LARGE_ALIGNMENT = 64, MANY_GAPS = 1000, RECENT_RANGES = 4 };

static int by_address(gconstpointer left, gconstpointer right)
{
    const struct stretch *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int by_start(gconstpointer left, gconstpointer right)
{
    const struct plan_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool has_only_stubs(const char *name)
{
    return !name || strstr(name, "plt") || strcmp(name, ".init") == 0 || strcmp(name, ".fini") == 0;
}

GArray *all_code(Elf *elf)
{
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return code;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            !(header.sh_flags & SHF_EXECINSTR) ||
            has_only_stubs(elf_strptr(elf, names, header.sh_name)))
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && data->d_size < INT32_MAX &&
            header.sh_addr < INT32_MAX - data->d_size)
            g_array_append_val(code, ((struct stretch){header.sh_addr, data->d_size, data->d_buf}));
    }
    g_array_sort(code, by_address);
    /* Only in a damaged file do sections overlap. */
    for (uint32_t i = 1; i < code->len; i++) {
        struct stretch *stretch = &g_array_index(code, struct stretch, i);
        if (stretch->address < stretch[-1].address + stretch[-1].size)
            g_array_set_size(code, i);
    }
    return code;
}

/* Whether so few bytes may be there only to align what follows. */
static bool is_padding(uint64_t start, uint64_t end, uint64_t alignment)
{
    return end - start < MIN(end & -end, alignment) || end == start;
}

/* Entries come in a few rising runs, for hot and cold code, so little is left to sort. */
static void add_range(GArray *ranges, struct plan_range range)
{
    /* A larger gap may hold a function, such as musl's exit(), unless the module is full of them.
     */
    uint64_t alignment = ranges->len < MANY_GAPS ? USUAL_ALIGNMENT : LARGE_ALIGNMENT;
    for (uint32_t i = ranges->len; i-- > 0 && ranges->len - i <= RECENT_RANGES;) {
        struct plan_range *recent = &g_array_index(ranges, struct plan_range, i);
        if (recent->end <= range.start && is_padding(recent->end, range.start, alignment)) {
            recent->end = range.end;
            return;
        }
    }
    g_array_append_val(ranges, range);
}

/* Assemblers give a function's start as its distance, in four bytes or eight. Misreading any other
 * encoding costs only time, as the recorder prefers a module's own entries. */
static GArray *covered_ranges(Elf *elf)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct plan_range));
    Elf_Scn *section = elf_section_named(elf, ".eh_frame");
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return ranges;
    struct reader records = {.bytes = data->d_buf, .size = data->d_size};
    while (!records.failed) {
        uint32_t length = reader_u32(&records);
        uint64_t start = header.sh_addr + records.offset + sizeof(uint32_t);
        const uint8_t *bytes = reader_take(&records, length);
        struct reader record = {.bytes = bytes, .size = bytes ? length : 0};
        bool is_fde = reader_u32(&record);
        start += (int32_t)reader_u32(&record);
        uint32_t size = reader_u32(&record);
        if (size == UINT32_MAX)
            size = reader_u32(&record);
        if (is_fde && !record.failed && start < INT32_MAX)
            add_range(ranges, (struct plan_range){start, start + size});
    }
    g_array_sort(ranges, by_start);
    return ranges;
}

static void add_gap(GArray *gaps, const struct stretch *section, uint64_t start, uint64_t end)
{
    if (start < end && (start == section->address || !is_padding(start, end, USUAL_ALIGNMENT)))
        g_array_append_val(
            gaps, ((struct stretch){start, end - start, section->code + start - section->address}));
}

GArray *uncovered_code(Elf *elf)
{
    g_autoptr(GArray) code = all_code(elf);
    g_autoptr(GArray) covered = covered_ranges(elf);
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    uint32_t next = 0;
    uint64_t at = 0;
    for (uint32_t i = 0; i < code->len; i++) {
        const struct stretch *section = &g_array_index(code, struct stretch, i);
        uint64_t end = section->address + section->size;
        at = MAX(at, section->address);
        for (; next < covered->len; next++) {
            struct plan_range range = g_array_index(covered, struct plan_range, next);
            if (range.start >= end)
                break;
            add_gap(gaps, section, at, range.start);
            at = MAX(at, range.end);
        }
        add_gap(gaps, section, at, end);
    }
    return gaps;
}
