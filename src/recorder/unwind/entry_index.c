#include "recorder/unwind/entry_index.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"

/* A CIE's length, its id of zero, its version, and the letter that every compiler's starts with. */
struct __attribute__((packed)) cie_start {
    uint32_t length, id;
    uint8_t version, letter;
};

static bool starts_cie(uintptr_t address)
{
    const struct cie_start *cie = (const struct cie_start *)address;
    return cie->letter == 'z' && cie->id == 0 && (cie->version == 1 || cie->version == 3);
}

static bool add_entry(struct entry_index *index, const struct loaded_module *module,
                      const struct cfi_table *bounds, uintptr_t record)
{
    struct cfi_entry entry;
    if (!cfi_read_entry(bounds, record, &entry))
        return false;
    const Elf64_Phdr *segment = loaded_header_at(module, entry.function_start);
    uintptr_t function = entry.function_start - module->range.start;
    record -= module->range.start;
    if (segment && (segment->p_flags & PF_X) && entry.function_size &&
        (function | record) <= INT32_MAX &&
        memory_reserve(&index->rows, &index->capacity, index->count + 1, sizeof *index->rows))
        index->rows[index->count++] = (struct cfi_table_row){(int32_t)function, (int32_t)record};
    return true;
}

/* From a CIE on, each record leads to the next. Data that only looks like a CIE has no FDE after
 * it, and is passed by a word. */
static void search_range(struct entry_index *index, const struct loaded_module *module,
                         struct range range)
{
    struct cfi_table bounds = {.start = range.start, .end = range.end};
    for (uintptr_t at = (range.start + 3) & -4; at + sizeof(struct cie_start) <= range.end;) {
        uintptr_t next = at + 4;
        if (starts_cie(at))
            for (at += 4 + (uintptr_t)((const struct cie_start *)at)->length;
                 at % 4 == 0 && add_entry(index, module, &bounds, at);)
                next = at += 4 + (uintptr_t)((const struct cie_start *)at)->length;
        at = next;
    }
}

/* The program may have unmapped or protected a part of it. */
static void search_segment(struct entry_index *index, const struct loaded_module *module,
                           const Elf64_Phdr *segment)
{
    uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_filesz;
    for (uintptr_t at = start; at < end;) {
        uintptr_t next_page = (at | (OS_SMALLEST_PAGE - 1)) + 1;
        if (!os_readable(at)) {
            search_range(index, module, (struct range){start, at});
            start = next_page;
        }
        at = next_page;
    }
    search_range(index, module, (struct range){start, end});
}

static void sift_down(struct cfi_table_row *rows, size_t place, size_t count)
{
    struct cfi_table_row row = rows[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && rows[child + 1].function > rows[child].function;
        if (rows[child].function <= row.function)
            break;
        rows[place] = rows[child];
    }
    rows[place] = row;
}

/* A heap sort, since qsort() allocates. */
static void sort(struct cfi_table_row *rows, size_t count)
{
    for (size_t i = count / 2; i-- > 0;)
        sift_down(rows, i, count);
    while (count-- > 1) {
        struct cfi_table_row last = rows[count];
        rows[count] = rows[0];
        rows[0] = last;
        sift_down(rows, 0, count);
    }
}

void entry_index_init(struct entry_index *index, const struct loaded_module *module)
{
    /* Reading makes pages resident, so the likeliest segments come first. */
    static const uint32_t kinds[] = {PF_R, PF_R | PF_X, PF_R | PF_W, PF_R | PF_W | PF_X};
    *index = (struct entry_index){0};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (size_t i = module->header_count; i-- > 0 && !index->count;)
            if (module->headers[i].p_type == PT_LOAD && module->headers[i].p_flags == kinds[kind])
                search_segment(index, module, &module->headers[i]);
    sort(index->rows, index->count);
}

void entry_index_deinit(struct entry_index *index)
{
    memory_destroy(index->rows, index->capacity * sizeof *index->rows);
}

struct cfi_table entry_index_table(const struct entry_index *index, struct range module)
{
    return (struct cfi_table){module.start, module.end, module.start, index->rows, index->count};
}
