#include "symbols/split_unit.h"

#include "symbols/units/dwarf_view.h"

#include <dwarf.h>

enum { SECTION_ADDR = SPLIT_SECTIONS, SECTION_RANGES, SECTION_COUNT };

/* dwarf_ranges() gives the offsets zero and one meanings of their own, so .debug_ranges is made to
 * start this much earlier. Those bytes are never read, and any section has a header before it. */
enum { RANGES_LEAD = 16 };

struct split_unit {
    Dwarf_Die skeleton, die;
    uint64_t id, base_address, ranges_base;
    Dwarf_Half version;
    uint8_t offset_size;
    struct reader sections[SECTION_COUNT];
    struct dwarf_view view;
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

/* Copying would cost a package's strings for each of its units. */
static bool open_view(struct split_unit *unit)
{
    const char *names[SECTION_COUNT] = {[SECTION_ADDR] = "addr", [SECTION_RANGES] = "ranges"};
    for (size_t i = 0; i < SPLIT_SECTIONS; i++)
        names[i] = split_section_names[i];
    return dwarf_view_init(&unit->view, dwarf_getelf(dwarf_cu_getdwarf(unit->skeleton.cu)), names,
                           unit->sections, SECTION_COUNT);
}

static bool find_die(struct split_unit *unit)
{
    uint8_t type = 0;
    uint64_t id = 0;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(unit->view.dwarf, next, &next, NULL, &type, &unit->die, NULL) == 0;)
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
    if (open_view(unit) && find_die(unit))
        return true;
    dwarf_view_deinit(&unit->view);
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
        dwarf_view_deinit(&unit->view);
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
