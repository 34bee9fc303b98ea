#include "symbols/split_unit.h"

#include <dwarf.h>

enum { SECTION_ADDR = SPLIT_SECTIONS, SECTION_RANGES, SECTION_COUNT };

/* dwarf_ranges() gives the offsets zero and one meanings of their own, so .debug_ranges is made to
 * start this much earlier. Those bytes are never read, and any section has a header before it. */
enum { RANGES_LEAD = 16 };

struct image {
    Elf64_Ehdr file;
    Elf64_Shdr none, names, sections[SECTION_COUNT];
    char name_text[SECTION_COUNT + 1][24];
};

struct split_unit {
    Dwarf_Die skeleton, die;
    uint64_t id, base_address, ranges_base;
    Dwarf_Half version;
    uint8_t offset_size;
    struct reader sections[SECTION_COUNT];
    struct image image;
    Elf *elf;
    Dwarf *dwarf;
};

/* By DWARF 5's name, or else by the one that GNU gave it before. */
static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned name, unsigned older,
                                         Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, name, attribute) ? attribute : dwarf_attr(die, older, attribute);
}

static uint64_t base_attribute(Dwarf_Die *die, unsigned name, unsigned older)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(either_attribute(die, name, older, &attribute), &value) == 0 ? value : 0;
}

static struct reader skeleton_section(const struct split_unit *unit, const char *name,
                                      uint64_t start)
{
    Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(unit->skeleton.cu));
    const Elf_Data *data = elf_rawdata(elf_debug_section(elf, name), NULL);
    if (!data || !data->d_buf || start >= data->d_size)
        return (struct reader){0};
    return (struct reader){(const uint8_t *)data->d_buf + start, .size = data->d_size - start};
}

static size_t rnglists_header_size(const struct split_unit *unit)
{
    return unit->offset_size == 8 ? 20 : 12;
}

static void add_skeleton_sections(struct split_unit *unit)
{
    unit->sections[SECTION_ADDR] = skeleton_section(
        unit, "addr", base_attribute(&unit->skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base));
    struct reader ranges = skeleton_section(unit, "ranges", 0);
    if (ranges.size)
        unit->sections[SECTION_RANGES] =
            (struct reader){ranges.bytes - RANGES_LEAD, .size = ranges.size + RANGES_LEAD};
    /* Before version 11, gcc left DWARF 5's lists with the skeleton. */
    if (!unit->sections[SPLIT_RNGLISTS].size)
        unit->sections[SPLIT_RNGLISTS] = skeleton_section(
            unit, "rnglists",
            MAX(unit->ranges_base, rnglists_header_size(unit)) - rnglists_header_size(unit));
}

/* Each section is a byte long, until it is pointed at its contents. */
static void write_image(struct split_unit *unit)
{
    struct image *image = &unit->image;
    image->file = *elf64_getehdr(dwarf_getelf(dwarf_cu_getdwarf(unit->skeleton.cu)));
    image->file.e_phoff = 0;
    image->file.e_phnum = 0;
    image->file.e_shoff = offsetof(struct image, none);
    image->file.e_shnum = 2 + SECTION_COUNT;
    image->file.e_shstrndx = 1;
    image->names = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                .sh_offset = offsetof(struct image, name_text),
                                .sh_size = sizeof image->name_text};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t width = sizeof image->name_text[0];
        const char *name = i < SPLIT_SECTIONS  ? split_section_names[i]
                           : i == SECTION_ADDR ? "addr"
                                               : "ranges";
        g_snprintf(image->name_text[i + 1], width, ".debug_%s", name);
        image->sections[i] =
            (Elf64_Shdr){.sh_name = (i + 1) * width, .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
}

/* Copying would cost a package's strings for each of its units. */
static bool point_at(Elf_Data *data, struct reader contents)
{
    if (!data)
        return false;
    data->d_buf = (void *)contents.bytes;
    data->d_size = reader_left(&contents);
    return true;
}

static bool open_image(struct split_unit *unit)
{
    write_image(unit);
    unit->elf = elf_memory((char *)&unit->image, sizeof unit->image);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        /* Which of the two libdw reads depends on its version. */
        Elf_Scn *section = elf_getscn(unit->elf, 2 + i);
        if (!point_at(elf_getdata(section, NULL), unit->sections[i]) ||
            !point_at(elf_rawdata(section, NULL), unit->sections[i]))
            return false;
    }
    unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
    return unit->dwarf != NULL;
}

static void close_image(struct split_unit *unit)
{
    dwarf_end(g_steal_pointer(&unit->dwarf));
    elf_end(g_steal_pointer(&unit->elf));
}

static bool find_die(struct split_unit *unit)
{
    uint8_t type = 0;
    uint64_t id = 0;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(unit->dwarf, next, &next, NULL, &type, &unit->die, NULL) == 0;)
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(next, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 && id == unit->id)
            return true;
    return false;
}

static bool accept_sections(void *context, const struct reader sections[SPLIT_SECTIONS])
{
    struct split_unit *unit = context;
    for (size_t i = 0; i < SPLIT_SECTIONS; i++)
        unit->sections[i] = sections[i];
    add_skeleton_sections(unit);
    if (open_image(unit) && find_die(unit))
        return true;
    close_image(unit);
    return false;
}

struct split_unit *split_unit_create(Dwarf_Die *skeleton, struct split_files *files)
{
    Dwarf_Attribute attribute;
    struct split_link link = {0};
    link.name = dwarf_formstring(
        either_attribute(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (!link.name)
        return NULL;
    link.folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree struct split_unit *unit = g_new0(struct split_unit, 1);
    unit->skeleton = *skeleton;
    unit->ranges_base = base_attribute(skeleton, DW_AT_rnglists_base, DW_AT_GNU_ranges_base);
    dwarf_lowpc(skeleton, &unit->base_address);
    dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &unit->id, NULL,
                  &unit->offset_size);
    link.id = unit->id;
    return split_files_search(files, link, accept_sections, unit) ? g_steal_pointer(&unit) : NULL;
}

void split_unit_destroy(struct split_unit *unit)
{
    if (unit)
        close_image(unit);
    g_free(unit);
}

Dwarf_Die split_unit_die(const struct split_unit *unit)
{
    return unit->die;
}

ptrdiff_t split_unit_first_range(const struct split_unit *unit, Dwarf_Die *die, Dwarf_Addr *base)
{
    Dwarf_Attribute list;
    if (!dwarf_attr(die, DW_AT_ranges, &list))
        return 0;
    *base = unit->base_address;
    /* dwarf_formudata() would look for the skeleton. */
    struct reader info = unit->sections[SPLIT_INFO], lists = unit->sections[SPLIT_RNGLISTS];
    reader_take(&info, list.valp - info.bytes);
    if (list.form != DW_FORM_rnglistx)
        return (ptrdiff_t)(reader_sized(&info, unit->offset_size) +
                           (unit->version < 5 ? unit->ranges_base + RANGES_LEAD : 0));
    size_t header_size = rnglists_header_size(unit);
    reader_take(&lists, header_size + reader_varint(&info) * unit->offset_size);
    uint64_t offset = header_size + reader_sized(&lists, unit->offset_size);
    return lists.failed ? 0 : (ptrdiff_t)offset;
}
